// A DAG's tasks as a graph.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { to } from "../lib/links.js";
import { graph } from "../components/graph.js";
import { card, empty, link } from "../components/parts.js";
import { stateName } from "../components/state.js";

const GRAPH_TASKS = 300;

export async function graphTab(dagId) {
  const [
    { tasks },
    {
      tasks: rows,
      runs: [run],
    },
  ] = await Promise.all([
    get(path`/dags/${dagId}/tasks`),
    get(path`/ui/dags/${dagId}/grid`, { limit: 1 }),
  ]);
  if (tasks.length === 0) return () => empty("This DAG has no task.", "Add one in its file.");
  // The grid has upstream tasks first, so a large graph is cut at its downstream end.
  const states = new Map(
    rows.slice(0, GRAPH_TASKS).map((row, index) => [row.task_id, run?.task_states[index]]),
  );
  const shown = tasks.filter((task) => states.has(task.task_id));
  const nodes = shown.map(
    ({
      task_id: id,
      task_display_name: label,
      operator_name: operator,
      is_mapped: mapped,
      task_group_id: group,
    }) => ({
      id,
      group,
      kind: "task",
      label: within(group, label) + (mapped ? " [ ]" : ""),
      detail: run ? `${stateName(states.get(id))} · ${operator}` : operator,
      state: states.get(id),
      href: run && to.run(dagId, run.dag_run_id, { task: id }),
    }),
  );
  const edges = shown.flatMap((task) =>
    task.downstream_task_ids.filter((id) => states.has(id)).map((id) => [task.task_id, id]),
  );
  const title =
    (shown.length < tasks.length ? `The first ${shown.length} of ` : "") +
    count(tasks.length, "task");
  const source = h(
    "span.few",
    shown.length < tasks.length && link(to.dag(dagId), "The grid has them all"),
    run && link(to.run(dagId, run.dag_run_id), "States are the latest run's"),
  );
  return () => card(title, graph("Task graph", nodes, edges, { groups: groupsOf(shown) }), source);
}

/** A name without the prefix that its group's frame already shows. */
function within(group, name) {
  return group && name.startsWith(`${group}.`) ? name.slice(group.length + 1) : name;
}

/** Each before those within it. A group's id begins with its parent's and a dot. */
function groupsOf(tasks) {
  const groups = new Map();
  for (const { task_group_id: whole } of tasks) {
    let group = null;
    for (const label of whole?.split(".") ?? []) {
      const id = group ? `${group}.${label}` : label;
      groups.set(id, { id, label, group });
      group = id;
    }
  }
  return [...groups.values()];
}
