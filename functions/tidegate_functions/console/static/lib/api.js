// The client of /api/v2.

import { fromJson, toJson } from "./json.js";
import { hosting, idToken } from "./session.js";

const RECENT_MS = 3000;
const SERVER = hosting
  ? {
      root: `${hosting.consoleUrl}api/v2`,
      silent: "Check your connection.",
      refused: "Sign out, and sign in again.",
    }
  : {
      root: "/api/v2",
      silent: "Start “tidegate dev” or “tidegate ui” again.",
      refused: "Use AWS credentials that may call the API, and start “tidegate ui” again.",
    };

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A template tag that keeps each value one segment of the path. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export const runPath = (run) => path`/dags/${run.dag_id}/dagRuns/${run.dag_run_id}`;

export const instancePath = (one) => runPath(one) + path`/taskInstances/${one.task_id}`;

export const get = (route, query = {}) => call("GET", route + queryString(query));
export const post = (route, body = {}) => call("POST", route, body);
export const patch = (route, body) => call("PATCH", route, body);
export const put = (route) => call("PUT", route);

const recent = new Map();

/** For a large reply that a page filters as the reader types. Any change forgets it. */
export function getRecent(route) {
  if (!recent.has(route)) {
    const forget = () => setTimeout(() => recent.delete(route), RECENT_MS);
    recent.set(route, get(route).finally(forget));
  }
  return recent.get(route);
}

export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter((value) => value != null && value !== "")
      .map((value) => [name, value]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

async function call(method, target, body) {
  let reply, text;
  try {
    const headers = { Accept: "application/json", "Content-Type": "application/json" };
    if (hosting) headers.Authorization = await idToken();
    reply = await fetch(SERVER.root + target, {
      method,
      headers,
      body: toJson(body),
      cache: "no-store",
    });
    text = await reply.text();
  } catch {
    const doubt = method === "GET" ? "" : " It may have done this all the same.";
    throw new ApiError(0, `The server does not answer.${doubt} ${SERVER.silent}`);
  }
  if (method !== "GET") recent.clear();
  if (!reply.ok) throw new ApiError(reply.status, cause(reply.status, text));
  return text ? fromJson(text) : null;
}

/** The API explains itself in `detail`. Anything else comes from what stands before it. */
function cause(status, text) {
  let detail;
  try {
    ({ detail } = JSON.parse(text));
  } catch {
    // It is quoted below.
  }
  if (Array.isArray(detail)) return detail.map((one) => `${one.loc.at(-1)}: ${one.msg}.`).join(" ");
  const advice = status === 401 || status === 403 ? ` ${SERVER.refused}` : "";
  return detail ?? `The API answered ${status}: ${text.slice(0, 300)}${advice}`;
}
