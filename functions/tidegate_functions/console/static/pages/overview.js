// What is failing, late, waiting and due next.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, elapsed, instanceName, number, relative } from "../lib/format.js";
import { to } from "../lib/links.js";
import { ago, card, empty, heading, link, notice, shortTime } from "../components/parts.js";
import { icon } from "../components/state.js";

const ENTRIES = 10;

export async function overviewPage() {
  const [view, health] = await Promise.all([
    get("/ui/overview", { limit: ENTRIES }),
    get("/monitor/health"),
  ]);
  const { counts } = view;
  if (counts.dags === 0) {
    return [
      heading({ title: "Overview" }),
      empty(
        "No DAG is deployed.",
        "Save a file in the project's dags/ folder, or let ",
        h("code", "tidegate init"),
        " write one.",
      ),
    ];
  }
  const more = (total, href, what = "") =>
    total > ENTRIES && link(href, `All ${number(total)}${what}`);
  // These lists have no count, so a full one may go on.
  const ifFull = (entries, href, label) => entries.length >= ENTRIES && link(href, label);
  return [
    heading({ title: "Overview" }),
    health.scheduler.status !== "healthy" &&
      notice(
        "bad",
        "The scheduler is behind: some work is long overdue. Look at its function's log and at the stack's alarms.",
      ),
    h(
      "div.figures",
      figure("Failing DAGs", counts.failing_dags, to.dags({ state: "failed" }), "bad"),
      figure("Late assets", counts.late_assets, to.assets({ state: "late" }), "warn"),
      figure("Active runs", counts.active_runs, to.runs({ state: "active" })),
      figure("Paused DAGs", counts.paused_dags, to.dags({ state: "paused" })),
      figure("All DAGs", counts.dags, to.dags()),
    ),
    h(
      "div.columns.even",
      h(
        "div.stack",
        list(
          "Failing",
          view.failing_dags.map(failing),
          "No DAG's last run has failed.",
          more(counts.failing_dags, to.dags({ state: "failed" })),
        ),
        list(
          "Late or held",
          [...view.late_assets.map(late), ...view.quarantined_events.map(held)],
          "No asset is late, and no event is in quarantine.",
          h(
            "span.few",
            more(counts.late_assets, to.assets({ state: "late" }), " late"),
            ifFull(view.quarantined_events, to.held(), "All in quarantine"),
          ),
        ),
        list(
          "Recent failures",
          view.failed_runs.map(failed),
          "No run has failed lately.",
          ifFull(view.failed_runs, to.runs({ state: "failed" }), "All failures"),
        ),
      ),
      h(
        "div.stack",
        list(
          "Waiting",
          [...view.waiting_tasks.map(waiting), ...view.queued_runs.map(queued)],
          counts.active_runs > ENTRIES
            ? `No task of the ${ENTRIES} oldest runs is waiting.`
            : "No task or run is waiting.",
          h(
            "span.few",
            counts.active_runs > 0 && link(to.waiting(), "All tasks"),
            ifFull(view.queued_runs, to.runs({ state: "queued" }), "All queued runs"),
          ),
        ),
        list(
          "Running",
          view.running_runs.map(running),
          "Nothing is running.",
          ifFull(view.running_runs, to.runs({ state: "running" }), "All running"),
        ),
        list(
          "Due next",
          view.next_ticks.map(due),
          "No DAG has a coming tick.",
          ifFull(view.next_ticks, to.dags(), "All DAGs"),
        ),
      ),
    ),
  ];
}

function figure(label, value, href, tone) {
  return h(
    "a.figure",
    { href, class: value > 0 && tone },
    h("strong", number(value)),
    h("span", label),
  );
}

function list(title, entries, otherwise, aside) {
  return card(
    title,
    entries.length ? h("div.entries", entries) : h("p.padded.muted", otherwise),
    aside,
  );
}

function entry(href, state, name, detail, when) {
  return h(
    "a.entry",
    { key: href, href },
    icon(state),
    h("strong", name),
    h("span.muted", { title: detail }, detail),
    h("span.when", when),
  );
}

function failing(dag) {
  if (dag.timetable_error)
    return entry(to.dag(dag.dag_id), "failed", dag.dag_display_name, dag.timetable_error);
  const { dag_run_id: runId, end_date: ended } = dag.last_run;
  return entry(to.run(dag.dag_id, runId), "failed", dag.dag_display_name, runId, ago(ended));
}

function late({ id, name, freshness, last_event_at: last }) {
  const detail = `Expected every ${duration(freshness.seconds)}; ${last ? `last event ${relative(last)}` : "no event yet"}`;
  return entry(to.asset(id), "late", name, detail, ["due ", ago(freshness.due_at)]);
}

function held(event) {
  const address = to.asset(event.asset_id, { event: event.id });
  return entry(
    address,
    "quarantined",
    event.name,
    `In quarantine: ${event.reason}`,
    ago(event.timestamp),
  );
}

function waiting(task) {
  const since = task.start_date ?? task.scheduled_when;
  const name = `${task.dag_display_name} › ${instanceName(task)}`;
  return entry(
    to.instance(task),
    task.state ?? "waiting",
    name,
    task.waiting_for ?? task.error,
    elapsed({ start_date: since }),
  );
}

const ofRun = (run, detail, when) =>
  entry(to.run(run.dag_id, run.dag_run_id), run.state, run.dag_display_name, detail, when);
const failed = (run) => ofRun(run, run.error ?? run.dag_run_id, ago(run.end_date));
const running = (run) => ofRun(run, run.dag_run_id, elapsed(run));
const queued = (run) =>
  ofRun(run, `Queued: ${run.dag_run_id}`, elapsed({ start_date: run.queued_at }));

function due(dag) {
  const moment = dag.next_dagrun_run_after;
  const detail = dag.tick_held ? "Due, and held back" : dag.timetable_summary;
  return entry(
    to.dag(dag.dag_id),
    dag.tick_held ? "late" : "scheduled",
    dag.dag_display_name,
    detail,
    [shortTime(moment), " · ", ago(moment)],
  );
}
