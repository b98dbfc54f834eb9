// One task instance of a run: its tries, and what it was given, logged and gave.

import { get, instancePath, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elapsed, instanceName } from "../lib/format.js";
import { toJson } from "../lib/json.js";
import { here } from "../lib/links.js";
import { actionInWords, tryState } from "../components/actions.js";
import { eventList } from "../components/events.js";
import { chosenAmong, paged } from "../components/lists.js";
import { log, readLog } from "../components/log.js";
import {
  ago,
  button,
  empty,
  link,
  muted,
  notice,
  outside,
  switcher,
  time,
} from "../components/parts.js";
import { badge, icon, stateName } from "../components/state.js";
import { answer } from "../dialogs/answer.js";
import { clearTask, markTask } from "../dialogs/runs.js";

const PAGE = 100;
const XCOMS = 10;
const VALUE_CHARS = 20_000;
const VIEWS = [
  [undefined, "Log", logView],
  ["arguments", "Arguments", argumentsView],
  ["xcoms", "XComs", xcomsView],
  ["events", "Events published", eventsView],
];

/** Reads each instance's tries once. */
export function readingTries() {
  const read = new Map();
  return async (instance) => {
    const { id, map_index: index } = instance;
    if (!read.has(id)) read.set(id, get(`${instancePath(instance)}/tries`, { map_index: index }));
    return (await read.get(id)).task_instances.filter((made) => made.try_number > 0);
  };
}

export async function taskCard(instance, triesOf, query) {
  const { task_id: task, map_index: index } = instance;
  const tries = instance.try_number > 0 ? await triesOf(instance) : [];
  const shown = query.try ? tries.find((made) => `${made.try_number}` === query.try) : tries.at(-1);
  const [view, , draw] = chosenAmong(VIEWS, query.view, "view");
  const [body, links] = await Promise.all([
    shown ? draw(shown, tries.at(-1)) : noTry(instance, query.try),
    shown && get(`${instancePath(instance)}/links`, { map_index: index }),
  ]);
  const choices = tries.map((made) => [
    made.try_number,
    [icon(tryState(made)), `Try ${made.try_number}`],
  ]);
  const place = { task, index: index < 0 ? null : index, lines: null, xcoms: null };
  const action = (shown === tries.at(-1) && instance.action) || shown?.action;
  return h(
    "section.card",
    { key: "task", "aria-label": "Task" },
    h(
      "header",
      h("div.title", h("h2", instanceName(instance)), badge(tryState(instance))),
      h(
        "div.actions",
        Object.entries(links?.extra_links ?? {}).map(
          ([name, href]) => href && outside(href, `${name} ↗`),
        ),
        instance.state === "awaiting_input" &&
          button("Answer", () => answer(instance), "small.primary"),
        button("Mark", () => markTask(instance), "small"),
        button("Clear task", () => clearTask(instance), "small"),
      ),
    ),
    waiting(instance),
    action && notice("idle", actionInWords(action)),
    shown?.error && !shown.action && notice("bad", shown.error),
    tries.length > 0 &&
      h(
        "div.tries.padded",
        switcher("Tries", "try", choices, shown?.try_number, place),
        switcher("Views", "view", VIEWS, view, place),
        shown?.start_date &&
          muted(
            time(shown.start_date),
            ` · ${elapsed(shown)} · ${instance.operator} on ${instance.executor}`,
          ),
      ),
    body,
  );
}

function waiting({ waiting_for: what, gives_up_at: last, retry_at: retry, try_number: made }) {
  const when = (moment) => [ago(moment), ", at ", time(moment), "."];
  if (retry) return notice("wait", `Try ${made + 1} starts `, when(retry));
  return (
    what && notice("wait", `Waiting for: ${what}`, last && h("div", "It gives up ", when(last)))
  );
}

function noTry({ state }, asked) {
  if (asked)
    return empty(`This task has no try ${asked}.`, link(here({ try: null }), "Go to its last"));
  const advice = state === "upstream_failed" && [
    link(here({ task: null, index: null, state: null }), "Go to the task that failed"),
    " and clear it.",
  ];
  return empty(
    "This task has not run, so it has no log.",
    advice || `Its state is: ${stateName(state)}.`,
  );
}

async function logView(made) {
  const route = instancePath(made) + path`/logs/${made.try_number}`;
  return log(await readLog(route, { map_index: made.map_index }, made.state));
}

async function argumentsView(made) {
  const route = instancePath(made) + path`/tries/${made.try_number}`;
  const found = await get(route, { map_index: made.map_index });
  const entries = [
    ...Object.entries(found.mapped_input).map(([name, one]) => [`${name} (mapped)`, one]),
    ...Object.entries(found.rendered_fields),
  ];
  if (entries.length > 0) return values(entries.map(([name, one]) => [name, value(one)]));
  return empty(
    made.state === "running"
      ? "Its arguments are not recorded yet."
      : "This try recorded no arguments.",
  );
}

async function xcomsView(made, last) {
  if (made !== last) return empty("Only the last try keeps its XComs.");
  const [route, index] = [`${instancePath(made)}/xcomEntries`, { map_index: made.map_index }];
  const { xcom_entries: entries } = await get(route, { ...index, limit: PAGE });
  if (entries.length === 0) return empty("It has no XComs.");
  const read = ({ key }) =>
    get(route + path`/${key}`, index).then(
      (entry) => [key, value(entry.value)],
      (error) => [key, muted(error.message)],
    );
  const [some, pager] = paged(entries, XCOMS, "xcoms");
  return [values(await Promise.all(some.map(read))), pager];
}

async function eventsView(made) {
  const { asset_events: events } =
    made.state === "success" && made.end_date
      ? await get("/assets/events", {
          source_dag_id: made.dag_id,
          source_run_id: made.dag_run_id,
          source_task_id: made.task_id,
          source_map_index: made.map_index,
          // Its events are written as it ends, and the range spares the API all the others.
          timestamp_gte: made.start_date,
          timestamp_lte: made.end_date,
          limit: PAGE,
        })
      : { asset_events: [] };
  return events.length > 0 ? eventList(events) : empty("This try published no event.");
}

function values(entries) {
  return h(
    "dl.values",
    entries.map(([name, shown]) => h("div", { key: name }, h("dt", name), h("dd", shown))),
  );
}

function value(whole) {
  const text = typeof whole === "string" ? whole : toJson(whole, 2);
  return [
    h("pre.json", text.slice(0, VALUE_CHARS)),
    text.length > VALUE_CHARS && muted("This is only its beginning. The API has all of it."),
  ];
}
