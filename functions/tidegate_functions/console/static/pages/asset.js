// One asset: where it comes from, its events, and what became of the one that is chosen.

import { ApiError, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { assetState } from "../lib/health.js";
import { here, to } from "../lib/links.js";
import { eventCard, extraInBrief, source } from "../components/events.js";
import { lateness } from "../components/lateness.js";
import { olderAndNewest } from "../components/lists.js";
import {
  ago,
  button,
  card,
  dagLink,
  empty,
  facts,
  few,
  heading,
  json,
  link,
  muted,
  table,
  time,
} from "../components/parts.js";
import { badge } from "../components/state.js";
import { emit } from "../dialogs/events.js";

const EVENTS = 25;

export async function assetPage({ event: eventId, cursor }, id) {
  const [asset, page] = await Promise.all([
    get(path`/assets/${id}`),
    get("/assets/events", {
      asset_id: id,
      order_by: "-timestamp",
      limit: EVENTS,
      cursor,
      count: false,
    }),
  ]);
  const events = page.asset_events;
  const chosen = eventId ?? events[0]?.id;
  const state = assetState(asset);
  const [event, account, late] = await Promise.all([
    chosen &&
      (events.find((one) => `${one.id}` === `${chosen}`) ?? get(path`/assets/events/${chosen}`)),
    chosen && get(path`/assets/events/${chosen}/deliveries`),
    state === "late" && lateness(asset),
  ]);
  if (event && event.asset_id !== asset.id) {
    throw new ApiError(404, `The event ${chosen} is not of ${asset.name}, but of ${event.name}.`);
  }
  return [
    heading({
      trail: [["Assets", to.assets()]],
      title: asset.name,
      status: state && badge(state),
      about: asset.uri !== asset.name && h("span.id", asset.uri),
      actions: [
        h("a.button", { href: to.lineage({ asset: id }) }, "Lineage"),
        button("Emit event", () => emit(asset), "primary"),
      ],
    }),
    late,
    h(
      "div.columns",
      card(
        "Events",
        events.length ? eventTable(events, event) : noEvents(asset),
        olderAndNewest(page),
      ),
      h("div.stack", event && eventCard(event, account.deliveries), about(asset)),
    ),
  ];
}

const producersOf = (asset) => [...new Set(asset.producing_tasks.map((task) => task.dag_id))];

/** A drop comes first, because it is what nobody expects. */
function outcome(event) {
  if (event.status !== "valid") return badge(event.status);
  const details = here({ event: event.id });
  const unused = Map.groupBy(event.unconsumed, (one) => one.state);
  const summed = (state) => {
    const dags = unused.get(state);
    const whom = dags?.length === 1 ? dags[0].dag_id : dags && count(dags.length, "DAG");
    return dags ? [link(details, badge(state, `${state} for ${whom}`))] : [];
  };
  const runs = event.created_dagruns.map((run) =>
    link(to.run(run.dag_id, run.run_id), badge(run.state, run.dag_id)),
  );
  return (
    few([...summed("dropped"), ...runs, ...summed("pending")]) ?? link(details, muted("no run"))
  );
}

function eventTable(events, chosen) {
  return table(
    events,
    {
      Time: (event) => link(here({ event: event.id }), time(event.timestamp)),
      From: source,
      ...(events.some((event) => event.partition_key) && {
        Partition: (event) => event.partition_key,
      }),
      Extra: extraInBrief,
      "Led to": outcome,
    },
    { key: (event) => event.id, selected: (event) => event.id === chosen.id },
  );
}

function noEvents({ watchers }) {
  const origin = watchers.length
    ? "its watcher sees something"
    : "a task that has it as an outlet succeeds";
  return empty("There is no event yet.", `One comes when ${origin}. Emit event makes one by hand.`);
}

function about(asset) {
  const watched = ({ kind, bucket, key, queue, bus, name }) =>
    h(
      "div.id",
      { s3: `s3://${bucket}/${key}`, sqs: queue, eventbridge: `EventBridge ${bus ?? ""}` }[kind] ??
        name,
    );
  return card("About", [
    facts({
      "Comes from": few(producersOf(asset).map(dagLink), 10),
      Aliases: few(asset.aliases.map(({ id, name }) => link(to.lineage({ asset: id }), name))),
      Watches: asset.watchers.length > 0 && asset.watchers.map(watched),
      Schedules:
        few(
          asset.scheduled_dags.map((dag) => dagLink(dag.dag_id)),
          10,
        ) ?? muted("No DAG"),
      Expected: asset.freshness && [
        `every ${duration(asset.freshness.seconds)}, due `,
        ago(asset.freshness.due_at),
      ],
      Checks: asset.has_checks && "Each event is checked",
      Publishers: asset.publishers?.map((pattern) => h("div.id", pattern)),
      Group: asset.group,
    }),
    json(asset.extra) && h("div.padded", json(asset.extra)),
  ]);
}
