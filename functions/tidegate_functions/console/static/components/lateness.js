// Why an asset is late.

import { h } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { lastRunFailed } from "../lib/health.js";
import { to } from "../lib/links.js";
import { holdUps } from "../lib/upstream.js";
import { dagLink, link, notice } from "./parts.js";

const hasFailed = ({ dag }) => Boolean(dag) && lastRunFailed(dag);

export async function lateness(asset) {
  const { ends, complete } = await holdUps(asset.id);
  return notice(
    "warn",
    h("p", h("strong", `An event was due ${relative(asset.freshness.due_at)}.`)),
    ends.toSorted((one, other) => hasFailed(other) - hasFailed(one)).map(explained),
    !complete && h("p", link(to.lineage({ asset: asset.id }), "More lies upstream.")),
  );
}

function explained(end) {
  const { dag, why, asset, held, between } = end;
  const inQuarantine = held && [
    link(to.asset(asset.id, { event: held.id }), "Its newest event is in quarantine."),
    ` ${held.reason}`,
  ];
  if (!dag && between.length === 0) {
    const unfed = "No DAG is known to produce it, so look at what should have sent its event.";
    return h("p", inQuarantine || unfed);
  }
  const last = dag
    ? dagLink(dag.dag_id)
    : asset.kind === "asset"
      ? link(to.asset(asset.id), asset.name)
      : asset.name;
  const trail = [...between.map((one) => [dagLink(one.dag_id), ", which waits for "]), last];
  return h(
    "p",
    ["It comes from ", trail, ". "],
    hasFailed(end) && [
      link(to.run(dag.dag_id, dag.last_run.dag_run_id), "Its last run failed."),
      " ",
    ],
    dag?.last_run?.cancelled && [
      link(to.run(dag.dag_id, dag.last_run.dag_run_id), "Its last run was cancelled."),
      " ",
    ],
    why?.summary ??
      inQuarantine ??
      "No DAG is known to produce that, so look at what should have sent it.",
  );
}
