// How long a DAG's runs took, from the oldest to the newest.

import { h } from "../lib/dom.js";
import { duration, minute } from "../lib/format.js";
import { muted } from "./parts.js";
import { stateName, tone } from "./state.js";

/** Each bar has `when`, `seconds`, `state` and `href`. */
export function durations(bars) {
  const sorted = bars.map((bar) => +bar.seconds).sort((one, other) => one - other);
  const longest = sorted.at(-1);
  const column = ({ when, seconds, state, href }) => {
    const label = `${minute(when)}: ${stateName(state)}, ${duration(seconds)}`;
    const height = `${(100 * seconds) / (longest || 1)}%`;
    return h(
      "a",
      { key: href, href, title: label, "aria-label": label },
      h(`span.${tone(state)}`, { style: { height } }),
    );
  };
  return h(
    "div.durations.padded",
    h("p", `Median ${duration(sorted[sorted.length >> 1])}, longest ${duration(longest)}`),
    h("div.bars", { role: "group", "aria-label": "Durations" }, bars.map(column)),
    h("div.ends", muted(minute(bars[0].when)), muted(minute(bars.at(-1).when))),
  );
}
