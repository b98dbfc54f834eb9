// One asset: where it comes from, its events, and what became of the one that is chosen.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, relative } from "../lib/format.js";
import { assetState } from "../lib/health.js";
import { here, to } from "../lib/links.js";
import { eventCard, extraInBrief, source } from "../components/events.js";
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
  notice,
  table,
  time,
} from "../components/parts.js";
import { badge } from "../components/state.js";
import { emit } from "../dialogs/events.js";

const EVENTS = 25;
// Each of these costs a request or two.
const EVENTS_EXPLAINED = 6;
const PRODUCERS_EXPLAINED = 3;

export async function assetPage({ event: eventId, cursor }, id) {
  const [asset, page] = await Promise.all([
    get(path`/assets/${id}`),
    get("/assets/events", { asset_id: id, order_by: "-timestamp", limit: EVENTS, cursor }),
  ]);
  const events = page.asset_events;
  const chosen = eventId ?? events[0]?.id;
  const state = assetState(asset);
  const unused = events.filter((one) => one.status === "valid" && one.created_dagruns.length === 0);
  const explained = asset.scheduled_dags.length
    ? unused.slice(0, EVENTS_EXPLAINED).map((one) => one.id)
    : [];
  const [event, accounts, lateness] = await Promise.all([
    chosen &&
      (events.find((one) => `${one.id}` === `${chosen}`) ?? get(path`/assets/events/${chosen}`)),
    deliveriesOf(chosen ? [Number(chosen), ...explained] : []),
    state === "late" && whyLate(asset),
  ]);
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
    lateness,
    h(
      "div.columns",
      card(
        "Events",
        events.length ? eventTable(events, event, accounts) : noEvents(asset),
        olderAndNewest(page),
      ),
      h("div.stack", event && eventCard(event, accounts.get(event.id)), about(asset)),
    ),
  ];
}

async function deliveriesOf(eventIds) {
  const read = async (id) => [id, (await get(path`/assets/events/${id}/deliveries`)).deliveries];
  return new Map(await Promise.all([...new Set(eventIds)].map(read)));
}

const producersOf = (asset) => [...new Set(asset.producing_tasks.map((task) => task.dag_id))];

/** The cause of a late asset is with what should have made its event. */
async function whyLate(asset) {
  const producers = producersOf(asset).slice(0, PRODUCERS_EXPLAINED);
  const explain = async (dagId) => {
    const [{ summary }, { last_run: run }] = await Promise.all([
      get(path`/dags/${dagId}/why`),
      get(path`/dags/${dagId}`),
    ]);
    const failure = run?.state === "failed" && [
      link(to.run(dagId, run.dag_run_id), "Its last run failed."),
      " ",
    ];
    return h("p", "It comes from ", dagLink(dagId), ". ", failure, summary);
  };
  return notice(
    "warn",
    h("p", h("strong", `An event was due ${relative(asset.freshness.due_at)}.`)),
    await Promise.all(producers.map(explain)),
    producers.length === 0 &&
      h("p", "No DAG produces it, so look at the system that should have sent it."),
  );
}

function eventTable(events, chosen, accounts) {
  const outcome = (event) => {
    if (event.status !== "valid") return badge(event.status);
    const runs = event.created_dagruns.map((run) =>
      link(to.run(run.dag_id, run.run_id), badge(run.state, run.dag_id)),
    );
    const others = (accounts.get(event.id) ?? []).map((one) =>
      badge(one.state, `${one.state} for ${one.dag_id}`),
    );
    return few(runs, 2) ?? few(others, 1) ?? link(here({ event: event.id }), muted("no run"));
  };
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
