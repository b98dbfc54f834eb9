// What tasks share: pools, variables and connections. No value ever reaches the console.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { to } from "../lib/links.js";
import { chosenAmong, filter, matches, offset, paged, pager } from "../components/lists.js";
import { ago, empty, heading, link, switcher, table } from "../components/parts.js";

const POOLS = 50;
const TABS = [
  [undefined, "Pools", pools],
  ["variables", "Variables", (query) => names("variables", query)],
  ["connections", "Connections", (query) => names("connections", query)],
];

export async function resourcesPage(query) {
  const [tab, , draw] = chosenAmong(TABS, query.tab, "tab");
  return [
    heading({
      title: "Resources",
      actions: [
        tab && filter("Filter by name"),
        switcher("Kinds", "tab", TABS, tab, { q: null, offset: null }),
      ],
    }),
    h("section.card", await draw(query)),
  ];
}

async function pools() {
  const page = await get("/pools", { limit: POOLS, offset: offset() });
  if (page.total_entries === 0)
    return empty("There is no pool.", "Give one its size under [pools] in tidegate.toml.");
  const columns = {
    Pool: (pool) => pool.name,
    Slots: (pool) => number(pool.slots),
    "In use": (pool) => number(pool.occupied_slots),
    "Tasks waiting": ({ scheduled_slots: many }) => (many ? link(to.waiting(), number(many)) : "0"),
  };
  return [table(page.pools, columns, { key: (pool) => pool.name }), pager(page, POOLS)];
}

async function names(kind, { q }) {
  const { entries } = await get(`/ui/${kind}`);
  const [shown, pages] = paged(entries.filter(({ name }) => matches(q, [name])));
  if (shown.length === 0) {
    return empty(
      q ? "No name matches." : `There are no ${kind}.`,
      h("code", `tidegate ${kind} set`),
      " stores one.",
    );
  }
  const columns = {
    Name: ({ name }) => h("span.id", name),
    "Kept in": (one) => one.kept_in,
    Changed: (one) => ago(one.updated_at),
  };
  return [table(shown, columns, { key: (one) => `${one.kept_in} ${one.name}` }), pages];
}
