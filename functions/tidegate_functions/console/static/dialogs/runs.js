// Clearing, marking, cancelling and replaying.

import { get, instancePath, patch, path, post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, instanceName } from "../lib/format.js";
import { go, here } from "../lib/links.js";
import { tryState } from "../components/actions.js";
import { few, notice } from "../components/parts.js";
import { badge } from "../components/state.js";
import { ask, checkbox, field, select } from "./dialog.js";

const INSTANCES_SHOWN = 12;
const MARKS = ["success", "failed", "skipped"].map((state) => [state, state]);

function latestCode(run) {
  return (
    run.code_has_changed && [
      notice("warn", "The code has changed since this run began."),
      checkbox("latest", "Use the new code", true),
    ]
  );
}

function affected(verb, { task_instances: instances, total_entries: total }) {
  return [
    h("p", h("strong", count(total, "task")), ` will ${verb}`),
    h(
      "p",
      few(
        instances.map((one) => badge(tryState(one), instanceName(one))),
        INSTANCES_SHOWN,
      ),
    ),
  ];
}

// The page may be seconds old, and a file may have been saved since.
export async function clearRun(shown) {
  const run = await get(runPath(shown));
  const clear = (values, dry) =>
    post(`${runPath(run)}/clear`, {
      dry_run: dry,
      only_failed: "failed" in values,
      run_on_latest_version: "latest" in values,
    });
  const only = run.cancelled ? "Only the tasks that did not succeed" : "Only the tasks that failed";
  ask({
    title: "Clear this run",
    about: "Its tasks run again. Their earlier tries and logs stay.",
    verb: "Clear",
    fields: [
      checkbox("failed", only, run.state === "failed"),
      latestCode(run),
    ],
    preview: async (values) => affected("run again", await clear(values, true)),
    submit: (values) => clear(values, false).then(() => "The run is cleared."),
  });
}

export async function clearTask(instance) {
  const run = await get(runPath(instance));
  const { task_id: task, map_index: index } = instance;
  const clear = (values, dry) =>
    post(path`/dags/${instance.dag_id}/clearTaskInstances`, {
      dry_run: dry,
      dag_run_id: instance.dag_run_id,
      task_ids: [index < 0 ? task : [task, index]],
      only_failed: false,
      include_downstream: "downstream" in values,
      include_upstream: "upstream" in values,
      run_on_latest_version: "latest" in values,
    });
  ask({
    title: `Clear ${instanceName(instance)}`,
    about: "It runs again. Its earlier tries and logs stay.",
    verb: "Clear",
    fields: [
      checkbox("downstream", "And all downstream of it", true),
      checkbox("upstream", "And all upstream of it"),
      latestCode(run),
    ],
    preview: async (values) => affected("run again", await clear(values, true)),
    async submit(values) {
      const { total_entries: cleared } = await clear(values, false);
      go(here({ task, index: index < 0 ? null : index, try: null }));
      return `Cleared ${count(cleared, "task")}.`;
    },
  });
}

export function markTask(instance) {
  const mapped = instance.map_index < 0 ? "" : `/${instance.map_index}`;
  const route = instancePath(instance) + mapped;
  ask({
    title: `Mark ${instanceName(instance)}`,
    about: "Sets its state, and stops a try that is under way. It publishes no asset event.",
    verb: "Mark",
    fields: [field("State", select("state", MARKS))],
    submit: ({ state }) => patch(route, { new_state: state }).then(() => `Marked as ${state}.`),
  });
}

export function cancelRun(run) {
  ask({
    title: "Cancel this run",
    about:
      "Tasks that run or wait are stopped, the rest are skipped, and teardowns still run. " +
      "Clear the run to start it again.",
    verb: "Cancel run",
    danger: true,
    submit: () => post(`${runPath(run)}/cancel`).then(() => "The run is cancelled."),
  });
}

export function replayRun(run) {
  ask({
    title: "Replay this run's events",
    about: "Delivers them to the DAG again, for a new run. This run stays as it is.",
    verb: "Replay",
    async submit() {
      const { deliveries } = await post(`${runPath(run)}/replay`);
      return `Replayed ${count(deliveries.length, "event")}.`;
    },
  });
}
