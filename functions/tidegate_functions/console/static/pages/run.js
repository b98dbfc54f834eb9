// One run: its timeline, one of its tasks, and what caused it.

import { get, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { caller, elapsed, number, words } from "../lib/format.js";
import { here, to } from "../lib/links.js";
import { actionInWords, actionList } from "../components/actions.js";
import { eventList } from "../components/events.js";
import { offset, pager } from "../components/lists.js";
import {
  button,
  card,
  empty,
  facts,
  heading,
  json,
  link,
  notice,
  outside,
  shortTime,
  time,
} from "../components/parts.js";
import { badge, hasEnded, runBadge, stateName } from "../components/state.js";
import { timeline, timelineLegend } from "../components/timeline.js";
import { runWhy } from "../components/why.js";
import { cancelRun, clearRun, replayRun } from "../dialogs/runs.js";
import { readingTries, taskCard } from "./run_task.js";

const INSTANCES = 100;
const EVENTS = 10;
// Earlier tries cost a request for each instance, so the timeline has those of only so many.
const RETRIED = 8;

export async function runPage(query, dagId, runId) {
  const route = runPath({ dag_id: dagId, dag_run_id: runId });
  const { task, index, state } = query;
  const firstEvent = offset("events");
  const [view, events, why] = await Promise.all([
    get(`/ui${route}`, {
      task_id: task,
      map_index: index,
      state,
      offset: query.offset,
      limit: INSTANCES,
    }),
    get(`${route}/upstreamAssetEvents`, { limit: EVENTS, offset: firstEvent }),
    get(`${route}/why`),
  ]);
  const { run, selected, task_instances: instances } = view;
  const retried = instances
    .filter((one) => one.try_number > (one.start_date ? 1 : 0))
    .slice(0, RETRIED);
  const triesOf = readingTries();
  const [rows, panel] = await Promise.all([
    Promise.all(
      instances.map(async (instance) => ({
        instance,
        tries: retried.includes(instance) ? await triesOf(instance) : [instance],
      })),
    ),
    selected ? taskCard(selected, triesOf, query) : task && noSuchTask(query),
  ]);
  return [
    heading({
      trail: [
        ["DAGs", to.dags()],
        [run.dag_display_name, to.dag(dagId)],
      ],
      title: runId,
      status: runBadge(run),
      actions: [
        run.state === "failed" &&
          events.total_entries > 0 &&
          button("Replay events", () => replayRun(run)),
        hasEnded(run)
          ? button("Clear run", () => clearRun(run))
          : !run.cancelled && button("Cancel run", () => cancelRun(run)),
      ],
    }),
    ending(run),
    view.holdups.map(({ message }) => notice("wait", message)),
    run.state === "queued" &&
      notice("wait", "This run has not started. ", link(to.dag(dagId), "Its DAG says why.")),
    h(
      "div.columns",
      h(
        "div.stack",
        card(
          "Timeline",
          [
            counts(view.counts, state),
            timeline(run, rows, selected),
            pager(view, INSTANCES, view.offset),
          ],
          timelineLegend(),
        ),
        panel,
      ),
      h(
        "div.stack",
        card("Run", about(run)),
        events.total_entries > 0 &&
          card("Events consumed", [
            eventList(events.asset_events),
            pager(events, EVENTS, firstEvent, "events"),
          ]),
        card("Cause", runWhy(why)),
        run.actions.length > 0 && card("Actions", actionList(run.actions)),
      ),
    ),
  ];
}

function ending(run) {
  const cancel = run.cancelled && run.actions.findLast(({ kind }) => kind === "cancelled");
  if (!cancel) return run.error && notice("bad", run.error);
  return notice("idle", actionInWords(cancel), !hasEnded(run) && " It ends after its teardowns.");
}

function noSuchTask({ task, index }) {
  const name = index ? `${task} [${index}]` : task;
  return empty(`This run has no task ${name}.`, "Choose one in the timeline.");
}

/** Each count narrows the timeline to its state. */
function counts(byState, chosen) {
  const total = Object.values(byState).reduce((sum, many) => sum + many, 0);
  const choice = (state, label) =>
    h(
      "a",
      {
        href: here({ state, offset: null, task: null, index: null, try: null }),
        "aria-current": state === chosen && "true",
      },
      label,
    );
  const ofState = ([state, many]) => {
    const shown = state === "none" ? null : state;
    return choice(state, badge(shown, `${number(many)} ${stateName(shown)}`));
  };
  return h(
    "nav.counts",
    { "aria-label": "Tasks by state" },
    choice(undefined, `All ${number(total)}`),
    Object.entries(byState).map(ofState),
  );
}

function about(run) {
  const { data_interval_start: start, data_interval_end: end, execution } = run;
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
      "Triggered by": caller(run.triggering_user_name),
      Note: run.note,
      Execution:
        execution &&
        (execution.console_url
          ? outside(execution.console_url, "Step Functions ↗")
          : h("span.id", execution.arn)),
    }),
    json(run.conf) && h("details.padded", { open: true }, h("summary", "Conf"), json(run.conf)),
  ];
}
