import { path, post, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, minuteIn, number } from "../lib/format.js";
import { go, to } from "../lib/links.js";
import { muted } from "../components/parts.js";
import { ask, checkbox, field, input, jsonInput, parsed, select } from "./dialog.js";

const REPROCESS = [
  ["none", "Leave them"],
  ["failed", "Run the failed again"],
  ["completed", "Run all again"],
];
const DOWNSTREAM = [
  ["each", "Run for each"],
  ["once", "Run once, at the end"],
  ["none", "Do not run"],
];

export function backfill(dag) {
  const paused = dag.is_paused ? " The DAG is paused, so they wait until it is unpaused." : "";
  const request = (values) => ({
    dag_id: dag.dag_id,
    // With no offset, the API reads these in the DAG's zone.
    from_date: `${values.from}T00:00:00`,
    to_date: `${values.to}T23:59:59`,
    reprocess_behavior: values.reprocess,
    downstream: values.downstream,
    max_active_runs: Number(values.active),
    run_backwards: "backwards" in values,
    dag_run_conf: parsed("Conf", values.conf),
  });
  ask({
    title: `Backfill ${dag.dag_id}`,
    about: `Makes a run for each tick from the first day to the last, in ${dag.timezone}.${paused}`,
    verb: "Start backfill",
    fields: [
      h(
        "div.pair",
        field("First day", input("from", { type: "date", required: true })),
        field("Last day", input("to", { type: "date", required: true })),
      ),
      h(
        "div.pair",
        field("Dates that have a run", select("reprocess", REPROCESS)),
        field("Downstream DAGs", select("downstream", DOWNSTREAM)),
      ),
      h(
        "details",
        h("summary", "Pace, order and conf"),
        field(
          "Runs at once",
          input("active", { type: "number", min: 1, value: 10, required: true }),
        ),
        checkbox("backwards", "Newest first"),
        field("Conf", jsonInput("conf")),
      ),
    ],
    async preview(values) {
      if (!values.from || !values.to) return muted("Choose both days to see what would run.");
      return plan(await post("/backfills/dry_run", request(values)), dag.timezone);
    },
    async submit(values) {
      const made = await post("/backfills", request(values));
      go(to.dag(dag.dag_id, { tab: "backfills" }));
      return made.dag_is_paused
        ? "The backfill waits until the DAG is unpaused."
        : "The backfill has started.";
    },
  });
}

function plan({ backfills: ticks, total_entries: runs, slots, downstream }, zone) {
  const left = slots - runs;
  const dates = ticks.map((tick) => h("time", minuteIn(zone, tick.logical_date)));
  return [
    h(
      "p",
      h("strong", count(runs, "run")),
      left > 0 && `, passing over ${count(left, "date")} with a run`,
    ),
    runs > 0 &&
      muted(
        `${runs > ticks.length ? `The first ${number(ticks.length)}` : "Their"} dates, in ${zone}:`,
      ),
    runs > 0 && h("p.few.dates", { tabindex: 0 }, dates),
    downstream.map(({ dag_id: dagId, runs: caused, note }) =>
      h("p", `Then ${count(caused, "run")} of ${dagId}`, note && muted(` (${note})`)),
    ),
  ];
}

export function cancelBackfill({ id, dag_id: dagId }) {
  ask({
    title: `Cancel the backfill of ${dagId}`,
    about: "It starts no more runs, and cannot be resumed.",
    verb: "Cancel backfill",
    danger: true,
    submit: () => put(path`/backfills/${id}/cancel`).then(() => "The backfill is cancelled."),
  });
}
