import { getRecent } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { dagState, isFailing } from "../lib/health.js";
import { to } from "../lib/links.js";
import { chosenAmong, filter, matches, namesOf, paged } from "../components/lists.js";
import { ago, empty, few, heading, link, switcher, table } from "../components/parts.js";
import { pauseButton } from "../components/pause.js";
import { badge, icon, runBadge } from "../components/state.js";

const VIEWS = [
  [undefined, "All", () => true],
  ["failed", "Failing", (dag) => isFailing(dag)],
  ["active", "Running", (dag) => dag.active_runs_count > 0],
  ["paused", "Paused", (dag) => dag.is_paused],
];

const COLUMNS = {
  DAG: (dag) =>
    h(
      "span.named",
      icon(dagState(dag)),
      h(
        "span.few",
        h("a.strong", { href: to.dag(dag.dag_id) }, dag.dag_display_name),
        dag.dag_display_name !== dag.dag_id && h("span.id.muted", dag.dag_id),
      ),
    ),
  Schedule: (dag) => dag.timetable_summary && h("span.id", dag.timetable_summary),
  "Last run": ({ dag_id: dagId, last_run: run }) =>
    run &&
    h(
      "span.few",
      link(to.run(dagId, run.dag_run_id), runBadge(run)),
      h("span.muted", ago(run.end_date)),
    ),
  Running: ({ dag_id: dagId, active_runs_count: active }) =>
    active ? link(to.dag(dagId), count(active, "run")) : null,
  "Next tick": (dag) => (dag.is_paused ? badge("paused") : ago(dag.next_dagrun_run_after)),
  Tags: (dag) => few(dag.tags.map((tag) => h("a.tag", { href: to.dags({ q: tag }) }, tag))),
  "": (dag) => h("div.actions", pauseButton(dag, "small")),
};

export async function dagsPage({ q, state }) {
  const { dags } = await getRecent("/ui/lineage");
  const named = dags.filter((dag) => matches(q, namesOf(dag)));
  const [chosen, , keep] = chosenAmong(VIEWS, state, "state");
  const views = VIEWS.map(([name, label, fits]) => [
    name,
    `${label} ${number(named.filter(fits).length)}`,
  ]);
  const [shown, pager] = paged(named.filter(keep));
  return [
    heading({ title: "DAGs" }),
    h(
      "section.card",
      h(
        "header",
        filter("Filter by name or tag"),
        switcher("State", "state", views, chosen, { offset: null }),
      ),
      shown.length ? table(shown, COLUMNS, { key: (dag) => dag.dag_id }) : nothing(dags),
      pager,
    ),
  ];
}

function nothing(dags) {
  if (dags.length === 0)
    return empty("No DAG is deployed.", "Save a file in the project's dags/ folder.");
  return empty("No DAG matches.", link(to.dags(), "Show all DAGs"));
}
