// Asset events, and what became of each.

import { h } from "../lib/dom.js";
import { caller } from "../lib/format.js";
import { toJson } from "../lib/json.js";
import { to } from "../lib/links.js";
import { release, replay, retract } from "../dialogs/events.js";
import { ago, button, dagLink, facts, json, link, more, muted, notice, time } from "./parts.js";
import { badge } from "./state.js";

const BRIEF_CHARS = 200;
const DELIVERIES_SHOWN = 20;

/** The object's key for an upload, and otherwise the start of the event's `extra`. */
export function extraInBrief({ extra, object_version: version }) {
  const { from_rest_api: posted, ...own } = extra;
  const uploaded = version && extra.payload?.key;
  const text = uploaded || (Object.keys(own).length > 0 && toJson(own).slice(0, BRIEF_CHARS));
  return text ? h("div.brief.id.muted", { title: text }, `${text}`) : null;
}

export function source(event) {
  const {
    source_dag_id: dagId,
    source_run_id: runId,
    source_task_id: task,
    source_map_index: index,
  } = event;
  if (dagId)
    return link(
      to.run(dagId, runId, { task, index: index < 0 ? null : index }),
      `${dagId} › ${task}`,
    );
  if (event.object_version) return "an upload";
  return event.extra.from_rest_api ? "the API" : event.created_by;
}

/** Events of any assets, each a link to what became of it. */
export function eventList(events) {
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
  return h("ul.pairs", events.map(row));
}

export function eventCard(event, deliveries) {
  const rows = deliveries.map((one) => delivery(event, one));
  const rest = rows.splice(DELIVERIES_SHOWN);
  return h(
    "section.card",
    { key: "event", "aria-label": "Event" },
    h(
      "header",
      h("div.title", h("h2", "Event"), badge(event.status)),
      h(
        "div.actions",
        event.status === "quarantined" && button("Release", () => release(event), "small"),
        event.status !== "retracted" && button("Retract", () => retract(event), "small"),
      ),
    ),
    event.reason &&
      notice(
        event.status === "quarantined" ? "bad" : "idle",
        event.status === "valid" && "Released in spite of this: ",
        event.reason,
      ),
    facts({
      Id: h("span.id", event.id),
      Time: time(event.timestamp),
      From: source(event),
      Caller: event.extra.from_rest_api && caller(event.created_by),
      Partition: event.partition_key,
      "Decided by": caller(event.decided_by),
    }),
    json(event.extra) && h("div.padded", json(event.extra)),
    h("h3", "What became of it"),
    h(
      "ul.pairs",
      rows,
      rest.length > 0 && h("li", more(rest.length, h("ul", rest))),
      deliveries.length === 0 && h("li.muted", "It has been delivered to no DAG."),
    ),
  );
}

function delivery(event, one) {
  const { dag_id: dagId, run_id: runId } = one;
  const run = event.created_dagruns.find((made) => made.dag_id === dagId && made.run_id === runId);
  const replayable =
    event.status === "valid" && (one.state === "dropped" || run?.state === "failed");
  return h(
    "li",
    { key: `${dagId} ${one.partition_key}` },
    h(
      "div",
      h("div.few", dagLink(dagId), badge(one.state), one.partition_key && muted(one.partition_key)),
      runId &&
        h(
          "div",
          link(to.run(dagId, runId), run ? badge(run.state, `Its run: ${run.state}`) : "Its run"),
        ),
      one.reason && h("div.muted", one.reason),
      one.earlier.map((before) =>
        h("div.muted", `Before a replay: ${before.state} (${before.reason ?? before.run_id})`),
      ),
    ),
    replayable && button("Replay", () => replay(event, dagId), "small"),
  );
}
