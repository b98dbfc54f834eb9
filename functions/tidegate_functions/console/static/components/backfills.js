import { path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { caller, minuteIn, number } from "../lib/format.js";
import { to } from "../lib/links.js";
import { cancelBackfill } from "../dialogs/backfill.js";
import { ago, button, link, muted, table } from "./parts.js";
import { badge } from "./state.js";
import { atOnce } from "./toast.js";

export function backfillTable(backfills, { withDag }) {
  const dag = (one) => link(to.dag(one.dag_id, { tab: "backfills" }), one.dag_id);
  return table(
    backfills,
    {
      ...(withDag && { DAG: dag }),
      State: (one) => [stateOf(one), why(one)],
      Range: ({ from_date: first, to_date: last, timezone: zone }) => [
        [minuteIn(zone, first), muted(" to "), minuteIn(zone, last)],
        h("div.muted", zone),
      ],
      Progress: progress,
      Created: (one) => [ago(one.created_at), byWhom(one.created_by)],
      "": (one) => h("div.actions", !one.completed_at && actions(one)),
    },
    { key: (one) => one.id },
  );
}

function stateOf(backfill) {
  if (backfill.cancelled) return badge("cancelled");
  if (backfill.completed_at) return badge(backfill.failed ? "failed" : "complete");
  if (backfill.is_paused) return badge("paused");
  return backfill.dag_is_paused ? badge("waiting", "waits for its paused DAG") : badge("running");
}

const byWhom = (name) => name && h("div.muted", `by ${caller(name)}`);

function why({ reason, is_paused: stopped, changed_by: name }) {
  return reason ? h("div.muted", reason) : stopped && byWhom(name);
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
    ? ["Resume", "unpause", "The backfill is no longer paused."]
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
