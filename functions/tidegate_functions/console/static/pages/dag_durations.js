// How long a DAG's latest runs took, or one task in them.

import { ApiError, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, here, to } from "../lib/links.js";
import { tryState } from "../components/actions.js";
import { durations } from "../components/durations.js";
import { card, empty } from "../components/parts.js";
import { runState } from "../components/state.js";

const BARS = 100;

export async function durationsTab(dagId, { task }) {
  const route = path`/dags/${dagId}/dagRuns`;
  const latest = { order_by: "-run_after", limit: BARS, count: false };
  const [{ tasks }, page] = await Promise.all([
    get(path`/dags/${dagId}/tasks`),
    task ? get(`${route}/~/taskInstances`, { ...latest, task_id: task }) : get(route, latest),
  ]);
  const ended = (page.task_instances ?? page.dag_runs).filter((one) => one.duration !== null);
  if (task && ended.length === 0 && !tasks.some((one) => one.task_id === task)) {
    throw new ApiError(404, `${dagId} has no task “${task}”.`);
  }
  const bars = ended.toReversed().map((one) => ({
    when: one.logical_date ?? one.run_after,
    seconds: one.duration,
    state: task ? tryState(one) : runState(one),
    href: task ? to.instance(one) : to.run(dagId, one.dag_run_id),
  }));
  const option = (value, label) => h("option", { value, selected: value === (task ?? "") }, label);
  const chooser = h(
    "select",
    { "aria-label": "Task", onchange: ({ target }) => go(here({ task: target.value })) },
    option("", "Whole runs"),
    tasks.map((one) => option(one.task_id, one.task_display_name)),
  );
  return () =>
    card("Durations", bars.length ? durations(bars) : empty("None has ended yet."), chooser);
}
