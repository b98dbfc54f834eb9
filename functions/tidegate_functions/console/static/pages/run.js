// One run: its timeline, one task's log, and what caused it.

import { get, path, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elapsed, instanceName, number, words } from "../lib/format.js";
import { here, to } from "../lib/links.js";
import { extraInBrief } from "../components/events.js";
import { offset, pager } from "../components/lists.js";
import { log, readLog } from "../components/log.js";
import {
  ago,
  button,
  card,
  empty,
  facts,
  heading,
  json,
  link,
  muted,
  notice,
  shortTime,
  switcher,
  time,
} from "../components/parts.js";
import { badge, hasEnded, icon, stateName } from "../components/state.js";
import { timeline, timelineLegend } from "../components/timeline.js";
import { runWhy } from "../components/why.js";
import { cancelRun, clearRun, clearTask, markTask, replayRun } from "../dialogs/runs.js";

const INSTANCES = 100;
const EVENTS = 10;
// Earlier tries cost a request for each instance, so the timeline has those of only so many.
const RETRIED = 8;
// With no task named, the page opens on the one that most needs a look.
const TROUBLE = ["failed", "up_for_retry", "deferred", "up_for_reschedule", "running"];

export async function runPage(query, dagId, runId) {
  const route = runPath({ dag_id: dagId, dag_run_id: runId });
  const [run, page, events, why] = await Promise.all([
    get(route),
    get(`${route}/taskInstances`, { limit: INSTANCES, offset: offset() }),
    get(`${route}/upstreamAssetEvents`, { limit: EVENTS }),
    get(`${route}/why`),
  ]);
  const instances = page.task_instances;
  const selected = await choose(route, page, query);
  const retried = instances
    .filter((one) => one.try_number > (one.start_date ? 1 : 0))
    .slice(0, RETRIED);
  const triesOf = readingTries(route);
  const [rows, panel] = await Promise.all([
    Promise.all(
      instances.map(async (instance) => ({
        instance,
        tries: retried.includes(instance) ? await triesOf(instance) : [instance],
      })),
    ),
    selected && taskCard(route, selected, triesOf, query),
  ]);
  return [
    heading({
      trail: [
        ["DAGs", to.dags()],
        [dagId, to.dag(dagId)],
      ],
      title: runId,
      status: badge(run.state),
      actions: [
        run.state === "failed" &&
          events.total_entries > 0 &&
          button("Replay events", () => replayRun(run)),
        hasEnded(run)
          ? button("Clear run", () => clearRun(run))
          : button("Cancel run", () => cancelRun(run)),
      ],
    }),
    run.error && notice("bad", run.error),
    run.state === "queued" &&
      notice("wait", "This run has not started. ", link(to.dag(dagId), "Its DAG says why.")),
    h(
      "div.columns",
      h(
        "div.stack",
        card("Timeline", [timeline(run, rows, selected), pager(page, INSTANCES)], timelineLegend()),
        panel ||
          (query.task &&
            empty(`This run has no task ${query.task}.`, "Choose one in the timeline.")),
      ),
      h("div.stack", card("Run", about(run)), consumed(events), card("Cause", runWhy(why))),
    ),
  ];
}

async function choose(route, page, { task, index }) {
  const named = (one) =>
    (!task || one.task_id === task) && (!index || one.map_index === Number(index));
  let candidates = page.task_instances.filter(named);
  if (page.total_entries > INSTANCES) {
    const worst = get(`${route}/taskInstances`, {
      task_id: task,
      map_index: index,
      state: TROUBLE,
      limit: INSTANCES,
    });
    candidates = [...(await worst).task_instances, ...candidates];
    if (task && candidates.length === 0) {
      candidates = (
        await get(`${route}/taskInstances`, { task_id: task, map_index: index, limit: 1 })
      ).task_instances;
    }
  }
  const troubled = TROUBLE.map((state) => candidates.find((one) => one.state === state)).find(
    Boolean,
  );
  return (
    troubled ??
    (task ? candidates[0] : (candidates.findLast((one) => one.start_date) ?? candidates[0]))
  );
}

/** Reads each instance's tries once. */
function readingTries(route) {
  const read = new Map();
  return async ({ id, task_id: task, map_index: index }) => {
    if (!read.has(id))
      read.set(id, get(route + path`/taskInstances/${task}/tries`, { map_index: index }));
    return (await read.get(id)).task_instances.filter((made) => made.try_number > 0);
  };
}

async function taskCard(route, instance, triesOf, query) {
  const { task_id: task, map_index: index } = instance;
  const tries = instance.try_number > 0 ? await triesOf(instance) : [];
  const shown = tries.find((made) => made.try_number === Number(query.try)) ?? tries.at(-1);
  const logRoute = shown && route + path`/taskInstances/${task}/logs/${shown.try_number}`;
  const text = shown && (await readLog(logRoute, { map_index: index }, shown.state));
  const choices = tries.map((made) => [
    made.try_number,
    [icon(made.state), `Try ${made.try_number}`],
  ]);
  const place = { task, index: index < 0 ? null : index, lines: null };
  return h(
    "section.card",
    { key: "task", "aria-label": "Task" },
    h(
      "header",
      h("div.title", h("h2", instanceName(instance)), badge(instance.state)),
      h(
        "div.actions",
        button("Mark", () => markTask(instance), "small"),
        button("Clear task", () => clearTask(instance), "small"),
      ),
    ),
    instance.waiting_for && notice("wait", `Waiting for: ${instance.waiting_for}`),
    shown?.error && notice("bad", shown.error),
    shown &&
      h(
        "div.tries.padded",
        switcher("Tries", "try", choices, shown.try_number, place),
        shown.start_date &&
          muted(
            time(shown.start_date),
            ` · ${elapsed(shown)} · ${instance.operator} on ${instance.executor}`,
          ),
      ),
    shown ? log(text) : neverRan(instance),
  );
}

function neverRan({ state }) {
  const advice = state === "upstream_failed" && [
    link(here({ task: null, index: null }), "Go to the task that failed"),
    " and clear it.",
  ];
  return empty(
    "This task has not run, so it has no log.",
    advice || `Its state is: ${stateName(state)}.`,
  );
}

function about(run) {
  const { data_interval_start: start, data_interval_end: end, execution } = run;
  const outside = {
    href: execution?.console_url,
    target: "_blank",
    rel: "noopener noreferrer",
    title: execution?.arn,
  };
  return [
    facts({
      Type: run.backfill_id
        ? link(to.dag(run.dag_id, { tab: "backfills" }), "backfill")
        : words(run.run_type),
      "Logical date": time(run.logical_date),
      Interval: start !== end && [h("div", shortTime(start)), h("div", shortTime(end))],
      Partition: run.partition_key,
      Started: time(run.start_date),
      Ended: time(run.end_date),
      Took: elapsed(run),
      "Asked by": run.triggering_user_name,
      Note: run.note,
      Execution:
        execution &&
        (execution.console_url ? h("a", outside, "Step Functions ↗") : h("span.id", execution.arn)),
    }),
    json(run.conf) && h("details.padded", { open: true }, h("summary", "Conf"), json(run.conf)),
  ];
}

function consumed({ asset_events: events, total_entries: total }) {
  const row = (event) =>
    h(
      "li",
      { key: event.id },
      h(
        "div",
        link(to.asset(event.asset_id, { event: event.id }), event.name),
        extraInBrief(event),
      ),
      muted(ago(event.timestamp)),
    );
  return (
    total > 0 &&
    card(
      "Events consumed",
      h("ul.pairs", events.map(row)),
      total > EVENTS && `${EVENTS} of ${number(total)}`,
    )
  );
}
