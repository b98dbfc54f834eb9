// The events that a check has put in quarantine.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { to } from "../lib/links.js";
import { extraInBrief, source } from "../components/events.js";
import { olderAndNewest } from "../components/lists.js";
import { empty, heading, link, table, time } from "../components/parts.js";

const ROWS = 50;
const COLUMNS = {
  Asset: (event) => link(to.asset(event.asset_id, { event: event.id }), event.name),
  Time: (event) => time(event.timestamp),
  From: source,
  Extra: extraInBrief,
  Reason: (event) => h("div.brief", { title: event.reason }, event.reason),
};

export async function heldPage({ cursor }) {
  const query = {
    status: "quarantined",
    order_by: "-timestamp",
    limit: ROWS,
    cursor,
    count: false,
  };
  const page = await get("/assets/events", query);
  return [
    heading({
      trail: [["Assets", to.assets()]],
      title: "Events in quarantine",
      actions: olderAndNewest(page),
    }),
    h(
      "section.card",
      page.asset_events.length
        ? table(page.asset_events, COLUMNS, { key: (event) => event.id })
        : empty("No event is in quarantine."),
    ),
  ];
}
