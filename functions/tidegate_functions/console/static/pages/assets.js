import { getRecent } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, number } from "../lib/format.js";
import { assetState } from "../lib/health.js";
import { to } from "../lib/links.js";
import { chosenAmong, filter, matches, namesOf, paged } from "../components/lists.js";
import {
  ago,
  dagLink,
  empty,
  few,
  heading,
  link,
  muted,
  switcher,
  table,
} from "../components/parts.js";
import { badge } from "../components/state.js";

const isLate = (asset) => assetState(asset) === "late";

export async function assetsPage({ q, state }) {
  const lineage = await getRecent("/ui/lineage");
  const assets = lineage.assets.filter((asset) => asset.kind === "asset");
  const named = assets.filter((asset) => matches(q, namesOf(asset)));
  named.sort((one, other) => one.name.localeCompare(other.name));
  const views = [
    [undefined, `All ${number(named.length)}`],
    ["late", `Late ${number(named.filter(isLate).length)}`],
  ];
  chosenAmong(views, state, "state");
  const [shown, pager] = paged(state === "late" ? named.filter(isLate) : named);
  return [
    heading({ title: "Assets", actions: h("a.button", { href: to.held() }, "Quarantine") }),
    h(
      "section.card",
      h(
        "header",
        filter("Filter by name or URI"),
        switcher("State", "state", views, state, { offset: null }),
      ),
      shown.length ? table(shown, columns(lineage), { key: (asset) => asset.id }) : nothing(assets),
      pager,
    ),
  ];
}

function columns({ dags, edges }) {
  const dagIds = new Map(dags.map((dag) => [dag.node, dag.dag_id]));
  const neighbours = (own, other) => {
    const touching = Map.groupBy(
      edges.filter((edge) => dagIds.has(edge[other])),
      (edge) => edge[own],
    );
    return (asset) =>
      [...new Set(touching.get(asset.node)?.map((edge) => dagIds.get(edge[other])))].map(dagLink);
  };
  const [producers, consumers] = [neighbours("target", "source"), neighbours("source", "target")];
  return {
    Asset: (asset) => [
      h("a.strong", { href: to.asset(asset.id) }, asset.name),
      asset.uri !== asset.name && h("div.id.muted", asset.uri),
    ],
    Freshness: (asset) =>
      asset.freshness &&
      h("span.few", badge(assetState(asset)), muted(`every ${duration(asset.freshness.seconds)}`)),
    "Last event": (asset) => ago(asset.last_event_at),
    "Comes from": (asset) =>
      few([...(asset.watched ? [muted("a watcher")] : []), ...producers(asset)], 2),
    "Goes to": (asset) => few(consumers(asset), 2),
  };
}

function nothing(assets) {
  if (assets.length > 0) return empty("No asset matches.", link(to.assets(), "Show all assets"));
  return empty(
    "No DAG names an asset.",
    "Give a task ",
    h("code", 'outlets=[Asset("orders")]'),
    ", and schedule a DAG on it.",
  );
}
