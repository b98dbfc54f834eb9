// One state for a DAG or an asset, wherever it is summed up.

export function dagState(dag) {
  if (dag.is_paused) return "paused";
  if (dag.timetable_error || dag.last_run?.state === "failed") return "failed";
  if (dag.active_runs_count > 0) return "running";
  return dag.last_run?.state ?? null;
}

/** Without a `freshness`, nothing says whether an asset is late. */
export function assetState({ freshness }) {
  return freshness && (freshness.late ? "late" : "fresh");
}
