// Why a DAG is or is not running, and what caused a run.

import { h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { to } from "../lib/links.js";
import { link, muted } from "./parts.js";
import { icon } from "./state.js";

export function dagWhy({ summary, reasons, condition, partition_key: partition }) {
  return h(
    "div.why.padded",
    h("p.summary", summary),
    condition &&
      h(
        "div.condition",
        partition && h("p.muted", `For the partition ${partition}`),
        h("ul.tree", branch(condition)),
      ),
    reasons.length > 0 &&
      h(
        "ul.reasons",
        reasons.map(({ message }) => h("li", message)),
      ),
  );
}

function branch(node) {
  const mark = icon(node.met ? "met" : "missing");
  if (node.kind !== "asset") {
    const label = node.kind === "all" ? "All of" : "Any of";
    return h("li", h("div", mark, label), h("ul", node.parts.map(branch)));
  }
  const notes = [
    node.waiting ? count(node.waiting, "event") : node.met ? "met" : "no event",
    node.latest && "latest",
    node.within_seconds && `within ${duration(node.within_seconds)}`,
  ];
  return h(
    "li",
    h(
      "div",
      mark,
      link(to.asset(node.asset_id), node.name),
      muted(notes.filter(Boolean).join(" · ")),
    ),
  );
}

export function runWhy({ summary, cause }) {
  const chain = cause.causes.length > 0;
  return h(
    "div.why.padded",
    h("p", summary.replace(`Run ${cause.run_id} of ${cause.dag_id}`, "This run")),
    chain && h("details", h("summary", "Each step back"), h("ul.tree", cause.causes.map(step))),
  );
}

function step(cause) {
  const address =
    cause.kind === "run"
      ? to.run(cause.dag_id, cause.run_id)
      : to.asset(cause.asset_id, { event: cause.event_id });
  return h(
    "li",
    h("div", link(address, cause.message)),
    h(
      "ul",
      cause.causes.map(step),
      cause.omitted > 0 &&
        h("li", h("div", link(address, `${count(cause.omitted, "more cause")}`))),
    ),
  );
}
