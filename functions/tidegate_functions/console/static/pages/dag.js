// One DAG: why it is or is not running, its runs, its tasks and its coming ticks.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elapsed, words } from "../lib/format.js";
import { dagState } from "../lib/health.js";
import { to } from "../lib/links.js";
import { backfillTable } from "../components/backfills.js";
import { grid } from "../components/grid.js";
import { chosenAmong, offset, olderAndNewest, paged, pager } from "../components/lists.js";
import { markdown } from "../components/markdown.js";
import {
  ago,
  button,
  card,
  empty,
  facts,
  few,
  heading,
  notice,
  runLink,
  shortTime,
  table,
  time,
} from "../components/parts.js";
import { pauseButton } from "../components/pause.js";
import { badge, legend, runBadge, runState } from "../components/state.js";
import { dagWhy } from "../components/why.js";
import { backfill } from "../dialogs/backfill.js";
import { trigger } from "../dialogs/trigger.js";
import { durationsTab } from "./dag_durations.js";
import { graphTab } from "./dag_graph.js";

const RUNS = 25;
const GRID_TASKS = 100;
const BACKFILLS = 25;
const TABS = [
  [undefined, "Runs", runsTab],
  ["graph", "Graph", graphTab],
  ["durations", "Durations", durationsTab],
  ["backfills", "Backfills", backfillsTab],
  ["docs", "Docs", docsTab],
  ["source", "Source", sourceTab],
];

export async function dagPage(query, dagId) {
  const [chosen, , tab] = chosenAmong(TABS, query.tab, "tab");
  const [dag, content] = await Promise.all([get(path`/dags/${dagId}/details`), tab(dagId, query)]);
  const state = dag.is_stale ? "retired" : dagState(dag);
  return [
    heading({
      trail: [["DAGs", to.dags()]],
      title: dag.dag_display_name,
      status:
        state &&
        badge(
          state,
          dag.last_run && state === runState(dag.last_run) ? `last run: ${state}` : state,
        ),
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
  const states = [...new Set(found.runs.flatMap((run) => [runState(run), ...run.task_states]))]
    .filter(Boolean)
    .sort();
  const columns = {
    Run: (run) => runLink(dagId, run.dag_run_id),
    State: runBadge,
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
  ]);
}

async function docsTab() {
  return (dag) =>
    card(
      "Documentation",
      dag.doc_md ? markdown(dag.doc_md) : empty("This DAG has none.", "Give it a doc_md."),
    );
}

async function sourceTab(dagId) {
  const { content } = await get(path`/dagSources/${dagId}`);
  const lines = content.trimEnd().split(/\r?\n/);
  return (dag) =>
    card(
      "Source",
      h(
        "ol.source.scroll",
        lines.map((line) => h("li", line || " ")),
      ),
      h("span.id", dag.fileloc),
    );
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
