// Follows a late asset upstream, to what holds it up.

import { get, getRecent, path } from "./api.js";

// Each costs a request.
const MOST_DAGS = 20;

/**
 * The ends of the trail, each with the DAGs `between` it and the asset. An end has a `dag` and its
 * `why`, or an `asset` that no DAG makes or whose newest event is `held` in quarantine. `complete`
 * is false if the trail was too long to follow.
 */
export async function holdUps(assetId) {
  const [{ dags, assets, edges }, { asset_events: quarantined }] = await Promise.all([
    getRecent("/ui/lineage"),
    get("/assets/events", { status: "quarantined", order_by: "-timestamp", count: false }),
  ]);
  const nodes = new Map([...dags, ...assets].map((one) => [one.node, one]));
  const into = Map.groupBy(edges, (edge) => edge.target);
  const from = Map.groupBy(edges, (edge) => edge.source);
  const seen = new Set();
  let complete = true;

  function producersOf(node) {
    const aliases = (from.get(node) ?? []).filter((edge) => edge.kind === "alias");
    return [node, ...aliases.map((edge) => edge.target)]
      .flatMap((one) => into.get(one) ?? [])
      .filter((edge) => edge.kind === "produces")
      .map((edge) => nodes.get(edge.source));
  }

  async function ofAsset(id, between) {
    const node = `asset:${id}`;
    const [asset, producers] = [nodes.get(node), producersOf(node)];
    const newest = new Date(asset?.last_event_at ?? 0);
    const held = quarantined.find((one) => one.asset_id === id && new Date(one.timestamp) > newest);
    if (held || producers.length === 0) return [{ asset, held, between }];
    return (await Promise.all(producers.map((dag) => ofDag(dag, between)))).flat();
  }

  async function ofDag(dag, between) {
    if (seen.has(dag)) return [];
    if (seen.size >= MOST_DAGS) {
      complete = false;
      return [];
    }
    seen.add(dag);
    const why = await get(path`/dags/${dag.dag_id}/why`);
    const isCause = dag.is_paused || dag.active_runs_count > 0 || dag.last_run?.state === "failed";
    const awaited = isCause ? [] : unmet(why.condition);
    const further = await Promise.all(awaited.map((id) => ofAsset(id, [...between, dag])));
    return further.flat().length > 0 ? further.flat() : [{ dag, why, between }];
  }

  return { ends: await ofAsset(assetId, []), complete };
}

function unmet(condition) {
  if (!condition || condition.met) return [];
  return condition.kind === "asset" ? [condition.asset_id] : condition.parts.flatMap(unmet);
}
