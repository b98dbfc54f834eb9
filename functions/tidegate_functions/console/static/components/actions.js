// What people did to a run and its tasks.

import { h } from "../lib/dom.js";
import { caller, count, words } from "../lib/format.js";
import { ago, muted, time } from "./parts.js";

/** Airflow's API calls a try failed also when somebody cancelled or cleared it. */
export function tryState({ state, action }) {
  return state === "failed" && action && action.kind !== "marked_failed" ? "cancelled" : state;
}

function deed({ kind, by }) {
  const done = words(kind);
  return done[0].toUpperCase() + done.slice(1) + (by ? ` by ${caller(by)}` : "");
}

export const actionInWords = (action) => [deed(action), " at ", time(action.at), "."];

export function actionList(actions) {
  const what = ({ task_ids: named, instances }) => {
    if (instances === null) return "The whole run";
    return instances > named.length
      ? `${count(instances, "task")}: ${named.join(", ")}`
      : named.join(", ");
  };
  const row = (action) =>
    h("li", h("div", deed(action), h("div.muted", what(action))), muted(ago(action.at)));
  return h("ul.pairs", actions.toReversed().map(row));
}
