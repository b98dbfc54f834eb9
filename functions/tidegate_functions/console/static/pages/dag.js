// One DAG: why it is or is not running, its runs, its tasks and its coming ticks.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, elapsed, words } from "../lib/format.js";
import { dagState } from "../lib/health.js";
import { to } from "../lib/links.js";
import { backfillTable } from "../components/backfills.js";
import { graph } from "../components/graph.js";
import { grid } from "../components/grid.js";
import { offset, olderAndNewest, paged, pager } from "../components/lists.js";
import {
  ago,
  button,
  card,
  empty,
  facts,
  few,
  heading,
  link,
  notice,
  runLink,
  shortTime,
  table,
  time,
} from "../components/parts.js";
import { pauseButton } from "../components/pause.js";
import { badge, legend, stateName } from "../components/state.js";
import { dagWhy } from "../components/why.js";
import { backfill } from "../dialogs/backfill.js";
import { trigger } from "../dialogs/trigger.js";

const RUNS = 25;
const GRID_TASKS = 100;
const GRAPH_TASKS = 300;
const BACKFILLS = 25;
const TABS = [
  [undefined, "Runs", runsTab],
  ["graph", "Graph", graphTab],
  ["backfills", "Backfills", backfillsTab],
];

export async function dagPage(query, dagId) {
  const [chosen, , tab] = TABS.find(([name]) => name === query.tab) ?? TABS[0];
  const [dag, content] = await Promise.all([get(path`/dags/${dagId}/details`), tab(dagId, query)]);
  const state = dag.is_stale ? "retired" : dagState(dag);
  return [
    heading({
      trail: [["DAGs", to.dags()]],
      title: dag.dag_display_name,
      status: state && badge(state, state === dag.last_run?.state ? `last run: ${state}` : state),
      about: dag.description,
      actions: !dag.is_stale && [
        h("a.button", { href: to.lineage({ dag: dagId }) }, "Lineage"),
        pauseButton(dag),
        dag.is_backfillable && button("Backfill", () => backfill(dag)),
        button("Trigger", () => trigger(dag), "primary"),
      ],
    }),
    dag.timetable_error && notice("bad", `Its timetable gave no answer: ${dag.timetable_error}`),
    h(
      "nav.tabs",
      { "aria-label": "Views" },
      TABS.map(([name, label]) =>
        h(
          "a",
          { href: to.dag(dagId, { tab: name }), "aria-current": name === chosen && "page" },
          label,
        ),
      ),
    ),
    content(dag),
  ];
}

// A tab reads what it needs while the DAG is being read, and returns a function of the DAG.

async function runsTab(dagId, { cursor }) {
  const [runs, why, coming] = await Promise.all([
    get(path`/ui/dags/${dagId}/grid`, { limit: RUNS, cursor }),
    get(path`/dags/${dagId}/why`),
    // A custom timetable may fail to answer, and the rest of the page is still of use.
    get(path`/dags/${dagId}/nextRuns`).catch((error) => ({ next_runs: [], error })),
  ]);
  return (dag) =>
    h(
      "div.columns",
      { key: "runs" },
      h("div.stack", runs.runs.length ? runCards(dagId, runs) : card("Grid", noRuns())),
      h("div.stack", card("Why", dagWhy(why)), ticks(coming), about(dag)),
    );
}

function noRuns() {
  return empty(
    "There is no run yet.",
    "Why says what the DAG is waiting for. Trigger starts a run now.",
  );
}

function runCards(dagId, found) {
  const [tasks, taskPager] = paged(found.tasks, GRID_TASKS);
  const states = [...new Set(found.runs.flatMap((run) => [run.state, ...run.task_states]))]
    .filter(Boolean)
    .sort();
  const columns = {
    Run: (run) => runLink(dagId, run.dag_run_id),
    State: (run) => badge(run.state),
    ...(found.runs.some((run) => run.partition_key) && { Partition: (run) => run.partition_key }),
    Type: (run) => words(run.run_type),
    Started: (run) => time(run.start_date),
    Took: elapsed,
  };
  return [
    card(
      "Grid",
      [grid(dagId, found, tasks), h("footer.padded", legend(states)), taskPager],
      olderAndNewest(found),
    ),
    card("Runs", table(found.runs, columns, { key: (run) => run.dag_run_id })),
  ];
}

function ticks({ next_runs: coming, is_paused: paused, error }) {
  if (error) return card("Coming ticks", h("p.padded.muted", error.message));
  const row = ({ run_after: moment }) => h("li", shortTime(moment), h("span.muted", ago(moment)));
  return (
    coming.length > 0 &&
    card("Coming ticks", h("ul.pairs", coming.map(row)), paused && badge("paused"))
  );
}

function about(dag) {
  return card("About", [
    facts({
      "DAG id": dag.dag_id !== dag.dag_display_name && dag.dag_id,
      Schedule: h("span.id", dag.timetable_summary ?? "None"),
      "Time zone": dag.timezone,
      "Catch-up": dag.timetable_periodic && (dag.catchup ? "On" : "Off"),
      "Active runs": `${dag.active_runs_count} of at most ${dag.max_active_runs}`,
      File: h("span.id", dag.fileloc),
      Owners: dag.owners.join(", "),
      Tags: few(
        dag.tags.map(({ name }) => h("a.tag", { href: to.dags({ q: name }) }, name)),
        Infinity,
      ),
      Deployed: ago(dag.last_parsed_time),
    }),
    dag.doc_md &&
      h("details.padded", h("summary", "Documentation"), h("p.prose", dag.doc_md.trim())),
  ]);
}

async function graphTab(dagId) {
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
    ({ task_id: id, task_display_name: label, operator_name: operator, is_mapped: mapped }) => ({
      id,
      kind: "task",
      label: mapped ? `${label} [ ]` : label,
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
  const source = run && ["As in ", link(to.run(dagId, run.dag_run_id), "the latest run")];
  return () => card(title, graph("Task graph", nodes, edges), source);
}

async function backfillsTab(dagId) {
  const page = await get("/backfills", {
    dag_id: dagId,
    order_by: "-id",
    limit: BACKFILLS,
    offset: offset(),
  });
  return (dag) => {
    const advice = dag.is_backfillable
      ? "Backfill runs the DAG for past dates."
      : "Only a DAG with a time schedule can have one.";
    return h(
      "section.card",
      { key: "backfills" },
      page.backfills.length
        ? backfillTable(page.backfills, { withDag: false })
        : empty("There is no backfill.", advice),
      pager(page, BACKFILLS),
    );
  };
}
