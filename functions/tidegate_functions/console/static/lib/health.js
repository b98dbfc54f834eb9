// One state for a DAG or an asset, wherever it is summed up.

export const lastRunFailed = ({ last_run: run }) => run?.state === "failed" && !run.cancelled;
export const isFailing = (dag) => Boolean(dag.timetable_error) || lastRunFailed(dag);

export function dagState(dag) {
  if (dag.is_paused) return "paused";
  if (isFailing(dag)) return "failed";
  if (dag.active_runs_count > 0) return "running";
  return dag.last_run?.cancelled ? "cancelled" : (dag.last_run?.state ?? null);
}

/** Without a `freshness`, nothing says whether an asset is late. */
export function assetState({ freshness }) {
  return freshness && (freshness.late ? "late" : "fresh");
}
