// A DAG's runs from left to right, and its tasks from top to bottom.

import { h } from "../lib/dom.js";
import { elapsed, minute, number } from "../lib/format.js";
import { to } from "../lib/links.js";
import { icon, runState, stateName, tone } from "./state.js";

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const DATE_EVERY = 5;

/** `tasks` are some of the grid's, and `runs` come newest first. */
export function grid(dagId, { tasks: allTasks, runs: newestFirst }, tasks) {
  const runs = newestFirst.toReversed();
  const took = (run) =>
    run.start_date ? new Date(run.end_date ?? Date.now()) - new Date(run.start_date) : 0;
  const longest = Math.max(1, ...runs.map(took));

  // The grid is one stop for Tab, and the arrow keys move within it.
  function head(run, index) {
    const label = `${run.dag_run_id}: ${[runState(run), elapsed(run)].filter(Boolean).join(", ")}`;
    const height = `${3 + (33 * took(run)) / longest}px`;
    const tabindex = index === runs.length - 1 ? 0 : -1;
    return h(
      "th",
      { key: run.dag_run_id, scope: "col" },
      index % DATE_EVERY === 0 &&
        h("span.date", minute(run.logical_date ?? run.run_after).slice(5)),
      h(
        "a",
        { href: to.run(dagId, run.dag_run_id), title: label, "aria-label": label, tabindex },
        h(`span.column.${tone(runState(run))}`, { style: { height } }),
        icon(runState(run)),
      ),
    );
  }

  function cell(run, task, position) {
    const state = run.task_states[position];
    const counts = Object.hasOwn(run.mapped, task.task_id)
      ? Object.entries(run.mapped[task.task_id])
      : [];
    const detail = counts.map(([name, many]) => `${number(many)} ${stateName(name)}`).join(", ");
    const label = `${task.task_id} in ${run.dag_run_id}: ${detail || stateName(state)}`;
    const href = to.run(dagId, run.dag_run_id, { task: task.task_id });
    return h(
      "td",
      { key: run.dag_run_id },
      h("a", { href, title: label, "aria-label": label, tabindex: -1 }, icon(state)),
    );
  }

  function row(task) {
    const position = allTasks.indexOf(task);
    return h(
      "tr",
      { key: task.task_id },
      h(
        "th",
        { scope: "row", title: task.task_id },
        task.task_display_name,
        task.is_mapped && h("span.muted", " [ ]"),
      ),
      runs.map((run) => cell(run, task, position)),
    );
  }

  return h(
    "div.scroll.newest-in-view",
    h(
      "table.grid",
      { "aria-label": "Runs and tasks", onkeydown },
      h("thead", h("tr", h("th.muted", "Run and its duration"), runs.map(head))),
      h("tbody", tasks.map(row)),
    ),
  );
}

function onkeydown(event) {
  const [cell, move] = [event.target.closest("td, th"), MOVES[event.key]];
  if (!cell || !move || event.altKey || event.metaKey) return;
  event.preventDefault();
  const row = event.currentTarget.rows[cell.parentNode.rowIndex + move[0]];
  row?.cells[cell.cellIndex + move[1]]?.querySelector("a")?.focus();
}
