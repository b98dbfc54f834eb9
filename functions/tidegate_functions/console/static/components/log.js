// A log, read on from where the last refresh stopped.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { current, here } from "../lib/links.js";
import { empty, link } from "./parts.js";

const LAST_LINES = 1000;
const LEVELS = [
  ["bad", /\b(ERROR|CRITICAL)\b|^Traceback |^[\w.]*(Error|Exception)\b/],
  ["warn", /\bWARNING\b/],
];
const TERMINAL_COLOURS = /\x1b\[[\d;]*m/g;

let kept = { name: null };

/** `version` changes when a log that had ended may have grown. */
export async function readLog(route, query, version) {
  const name = JSON.stringify([route, query, version]);
  // Two readings may overlap, so each builds its own and neither adds to the other's.
  let read = kept.name === name ? kept : { name, lines: [], token: null, ended: false };
  for (let more = !read.ended; more;) {
    const { content, continuation_token: token } = await get(route, {
      ...query,
      token: read.token,
    });
    read = {
      name,
      lines: read.lines.concat(content.map(({ event }) => event)),
      token,
      ended: !token,
    };
    more = token && content.length > 0;
  }
  kept = read;
  return read;
}

export function log({ name, lines, ended }) {
  if (lines.length === 0)
    return empty(ended ? "Nothing was logged." : "Nothing has been logged yet.");
  const hidden = current().query.lines === "all" ? 0 : Math.max(0, lines.length - LAST_LINES);
  // The stylesheet keeps this box scrolled to its end, until the reader scrolls up.
  return h(
    "div.log",
    { key: name, role: "log", "aria-label": "Log", tabindex: 0 },
    h(
      "pre",
      hidden > 0 && h("div", link(here({ lines: "all" }), `Show ${count(hidden, "earlier line")}`)),
      lines.slice(hidden).map(line),
    ),
  );
}

function line(text) {
  const [level] = LEVELS.find(([, pattern]) => pattern.test(text)) ?? [];
  return h("div", { class: level }, text.replace(TERMINAL_COLOURS, "") || " ");
}
