import { path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { to } from "../lib/links.js";
import { cancelBackfill } from "../dialogs/backfill.js";
import { ago, button, link, muted, shortTime, table } from "./parts.js";
import { badge } from "./state.js";
import { atOnce } from "./toast.js";

export function backfillTable(backfills, { withDag }) {
  const dag = (one) => link(to.dag(one.dag_id, { tab: "backfills" }), one.dag_id);
  return table(
    backfills,
    {
      ...(withDag && { DAG: dag }),
      State: (one) => badge(stateOf(one)),
      Range: (one) => [shortTime(one.from_date), muted(" to "), shortTime(one.to_date)],
      Progress: progress,
      Created: (one) => ago(one.created_at),
      "": (one) => h("div.actions", !one.completed_at && actions(one)),
    },
    { key: (one) => one.id },
  );
}

function stateOf(backfill) {
  if (backfill.cancelled) return "cancelled";
  if (backfill.completed_at) return backfill.failed ? "failed" : "complete";
  return backfill.is_paused ? "paused" : "running";
}

function progress({ slots, succeeded, failed, passed_over: passed }) {
  const done = succeeded + failed + passed;
  const part = (tone, size) =>
    h(`span.${tone}`, { style: { width: `${(100 * size) / (slots || 1)}%` } });
  const notes = [
    `${number(done)} of ${number(slots)}`,
    failed && `${number(failed)} failed`,
    passed && `${number(passed)} passed over`,
  ];
  return h(
    "div.progress",
    h(
      "div.meter",
      {
        role: "progressbar",
        "aria-label": "Slots done",
        "aria-valuenow": done,
        "aria-valuemax": slots,
      },
      part("good", succeeded),
      part("bad", failed),
      part("idle", passed),
    ),
    muted(notes.filter(Boolean).join(" · ")),
  );
}

function actions(backfill) {
  const [label, verb, done] = backfill.is_paused
    ? ["Resume", "unpause", "The backfill goes on."]
    : ["Pause", "pause", "The backfill is paused."];
  return [
    button(
      label,
      atOnce(() => put(path`/backfills/${backfill.id}/${verb}`), done),
      "small",
    ),
    button("Cancel", () => cancelBackfill(backfill), "small"),
  ];
}
