// The graph of assets and DAGs: all of it, or what is upstream and downstream of one node.

import { ApiError, getRecent } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, relative } from "../lib/format.js";
import { assetState, dagState } from "../lib/health.js";
import { to } from "../lib/links.js";
import { neighbourhood } from "../lib/neighbourhood.js";
import { graph } from "../components/graph.js";
import { filter, matches, namesOf, paged } from "../components/lists.js";
import { card, empty, few, heading, link, muted, table } from "../components/parts.js";
import { icon, legend, stateName } from "../components/state.js";

// More than this is slow to lay out, and cannot be read.
const MOST_NODES = 80;

export async function lineagePage({ dag, asset, q }) {
  const { dags, assets, edges } = await getRecent("/ui/lineage");
  const all = [...dags.map(dagNode), ...assets.map(assetNode)];
  const linked = new Set(edges.flatMap((edge) => [edge.source, edge.target]));
  const connected = all.filter((node) => linked.has(node.id));
  const small = connected.length <= MOST_NODES;
  const asked = all.find(({ focus }) =>
    dag ? focus.dag === dag : asset && `${focus.asset}` === asset,
  );
  if ((dag || asset) && !asked) {
    throw new ApiError(
      404,
      `No deployed ${dag ? `DAG is “${dag}”` : `asset has the id ${asset}`}.`,
    );
  }
  const focus = asked ?? (small ? null : (connected.find(inTrouble) ?? connected[0]));
  if (!focus && connected.length === 0) {
    return [
      heading({ title: "Lineage" }),
      empty(
        "No DAG is linked to an asset.",
        "Give a task ",
        h("code", 'outlets=[Asset("orders")]'),
        ", and schedule a DAG on it.",
      ),
    ];
  }
  const byId = new Map(all.map((node) => [node.id, node]));
  const related = focus ? neighbourhood(edges, focus.id) : [...linked];
  const found = new Set(related.slice(0, MOST_NODES));
  const beyond = cutEdges(edges, found, new Set(related.slice(MOST_NODES)));
  const nodes = all
    .filter((node) => found.has(node.id))
    .map((node) => ({
      ...node,
      href: node === focus && node.page ? node.page : to.lineage(node.focus),
      beyond: beyond.get(node.id)?.length,
    }));
  const pairs = edges
    .map((edge) => [edge.source, edge.target])
    .filter((pair) => pair.every((id) => found.has(id)));
  const complete = found.size === related.length;
  const others = number(related.length - 1);
  const about = focus
    ? `${complete ? "All" : `The nearest ${number(found.size - 1)} of`} ${others} upstream and downstream of ${focus.label}.`
    : `${count(connected.length, "linked node")}. Choose one to see only what is upstream and downstream of it.`;
  return [
    heading({
      title: "Lineage",
      about,
      actions: [
        focus && small && h("a.button", { href: to.lineage() }, "Show everything"),
        focus?.page &&
          h(
            "a.button.primary",
            { href: focus.page },
            focus.kind === "dag" ? "Open DAG" : "Open asset",
          ),
      ],
    }),
    h(
      "section.card.tall",
      h(
        "header",
        filter("Go to a DAG or asset"),
        q ? suggestions(all, q) : legend(["success", "running", "failed", "late", "paused"]),
      ),
      graph("Lineage graph", nodes, pairs, { focus: focus?.id }),
    ),
    !complete && everyNode(related.slice(1).map((id) => byId.get(id))),
  ];
}

/** The edges between what is drawn and what is not, by their drawn end. */
function cutEdges(edges, drawn, hidden) {
  const ends = edges.flatMap(({ source, target }) => [
    [source, target],
    [target, source],
  ]);
  const cut = ends.filter(([near, far]) => drawn.has(near) && hidden.has(far));
  return Map.groupBy(cut, ([near]) => near);
}

function everyNode(nodes) {
  const [shown, pager] = paged(nodes);
  const columns = {
    Name: (node) => h("span.named", icon(node.state), link(to.lineage(node.focus), node.label)),
    "": (node) => muted(node.detail),
  };
  return card("All of them, nearest first", [table(shown, columns), pager]);
}

const inTrouble = (node) => node.state === "failed" || node.state === "late";

function suggestions(nodes, typed) {
  const found = nodes.filter((node) => matches(typed, node.names));
  return (
    few(
      found.map((node) => link(to.lineage(node.focus), node.label)),
      5,
    ) ?? muted("Nothing has such a name.")
  );
}

function dagNode(dag) {
  const state = dagState(dag);
  const when = state === dag.last_run?.state ? ` ${relative(dag.last_run.end_date)}` : "";
  const detail = `DAG · ${state ? stateName(state) + when : "no run yet"}`;
  return {
    id: dag.node,
    kind: "dag",
    label: dag.dag_display_name,
    names: namesOf(dag),
    detail,
    state,
    focus: { dag: dag.dag_id },
    page: to.dag(dag.dag_id),
  };
}

function assetNode(asset) {
  const state = assetState(asset) ?? "asset";
  const last = asset.last_event_at ? relative(asset.last_event_at) : "no event yet";
  const detail =
    { alias: "Alias", unresolved: "No such asset" }[asset.kind] ??
    `Asset · ${state === "late" ? "late, " : ""}${last}`;
  const page = asset.kind === "asset" && to.asset(asset.id);
  return {
    id: asset.node,
    kind: "asset",
    label: asset.name,
    names: namesOf(asset),
    detail,
    state,
    focus: { asset: asset.id },
    page,
  };
}
