// States. Each has a shape and a word as well as a colour.

import { h, svg } from "../lib/dom.js";
import { words } from "../lib/format.js";

const DISC = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1z";
const RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z";
const SQUARE =
  "M4 1.5h8a2.5 2.5 0 0 1 2.5 2.5v8a2.5 2.5 0 0 1-2.5 2.5H4A2.5 2.5 0 0 1 1.5 12V4A2.5 2.5 0 0 1 4 1.5z";
const TRIANGLE =
  "M6.7 1.9a1.5 1.5 0 0 1 2.6 0l6 10.6a1.5 1.5 0 0 1-1.3 2.2H2a1.5 1.5 0 0 1-1.3-2.2z";

// A shape is solid with a mark cut out of it, or else a line.
const SHAPES = {
  check: { solid: DISC, mark: "M5 8.2l2.1 2.1L11 6" },
  cross: { solid: SQUARE, mark: "M5.6 5.6l4.8 4.8m0-4.8l-4.8 4.8" },
  alert: { solid: TRIANGLE, mark: "M8 5.8v3.4M8 11.8v.1" },
  play: { solid: DISC, mark: "M6.8 5.8v4.4L10.2 8z" },
  clock: { line: `${RING}M8 4.8V8l2.2 1.4` },
  retry: { line: "M13.5 8.5a5.6 5.6 0 1 1-1.7-4.6l1.5 1.6M13.5 2v3.6H10" },
  blocked: { line: `${RING}M5.8 8h4.4` },
  slash: { line: `${RING}M3.8 12.2l8.4-8.4` },
  stop: { line: `${RING}M6.2 6.2h3.6v3.6H6.2z` },
  pause: { line: `${RING}M6.5 6v4m3-4v4` },
  ring: { line: RING },
  drum: { line: "M3 4a5 2 0 0 0 10 0A5 2 0 0 0 3 4v8a5 2 0 0 0 10 0V4M3 8a5 2 0 0 0 10 0" },
  dot: { line: "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2z" },
};

const LOOKS = [
  ["good", "check", "success consumed valid fresh complete met"],
  ["bad", "cross", "failed"],
  ["bad", "alert", "quarantined"],
  ["warn", "alert", "late"],
  ["warn", "retry", "up_for_retry"],
  ["warn", "blocked", "upstream_failed"],
  ["busy", "play", "running"],
  ["wait", "clock", "deferred up_for_reschedule awaiting_input waiting pending checking"],
  ["idle", "ring", "queued scheduled missing"],
  ["idle", "slash", "skipped dropped retracted retired"],
  ["idle", "stop", "cancelled"],
  ["idle", "pause", "paused"],
  ["idle", "drum", "asset"],
];
const LOOK_OF = new Map(
  LOOKS.flatMap(([tone, shape, states]) => states.split(" ").map((one) => [one, { tone, shape }])),
);

const look = (state) => LOOK_OF.get(state) ?? { tone: "idle", shape: "dot" };

export const tone = (state) => look(state).tone;
export const stateName = (state) => words(state ?? "not started");
export const hasEnded = (run) => run.state === "success" || run.state === "failed";

function drawing(state, attributes) {
  const { solid, mark, line } = SHAPES[look(state).shape];
  const paths = line
    ? svg("path.line", { d: line })
    : [svg("path.solid", { d: solid }), svg("path.mark", { d: mark })];
  return svg(`svg.icon.${tone(state)}`, { viewBox: "0 0 16 16", ...attributes }, paths);
}

export function icon(state) {
  return drawing(state, { role: "img", "aria-label": stateName(state) });
}

export function badge(state, label = stateName(state)) {
  return h(`span.badge.${tone(state)}`, drawing(state, { "aria-hidden": "true" }), label);
}

/** Airflow's API calls a cancelled run failed. */
export const runState = (run) => (run.cancelled ? "cancelled" : run.state);
export const runBadge = (run) => badge(runState(run));

export function legend(states) {
  return h(
    "div.legend",
    states.map((state) => badge(state)),
  );
}
