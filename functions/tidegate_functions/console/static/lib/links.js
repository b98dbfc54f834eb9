// The console's addresses. All that chooses what a page shows is in its address, to be shared.

import { path, queryString } from "./api.js";

export const to = {
  overview: () => "#/",
  dags: (query = {}) => `#/dags${queryString(query)}`,
  dag: (dagId, query = {}) => path`#/dags/${dagId}` + queryString(query),
  run: (dagId, runId, query = {}) => path`#/dags/${dagId}/runs/${runId}` + queryString(query),
  instance: ({ dag_id: dagId, dag_run_id: runId, task_id: task, map_index: index }) =>
    to.run(dagId, runId, { task, index: index < 0 ? null : index }),
  runs: (query = {}) => `#/runs${queryString(query)}`,
  waiting: () => "#/waiting",
  held: () => "#/held",
  assets: (query = {}) => `#/assets${queryString(query)}`,
  asset: (id, query = {}) => path`#/assets/${id}` + queryString(query),
  lineage: (query = {}) => `#/lineage${queryString(query)}`,
  backfills: () => "#/backfills",
  inbox: () => "#/inbox",
  resources: () => "#/resources",
};

export function current() {
  const [, route, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { route: route || "/", query: Object.fromEntries(new URLSearchParams(search)) };
}

/** The present address with some of its query changed. Null removes a parameter. */
export function here(changes) {
  const { route, query } = current();
  return `#${route}${queryString({ ...query, ...changes })}`;
}

export function go(address) {
  location.hash = address;
}

/** Asks for the page to be read and drawn again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
