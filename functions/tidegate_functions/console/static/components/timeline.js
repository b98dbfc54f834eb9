// When each task of a run worked, and when it waited.

import { h } from "../lib/dom.js";
import { duration, elapsed, instanceName, stamp } from "../lib/format.js";
import { here } from "../lib/links.js";
import { tryState } from "./actions.js";
import { muted } from "./parts.js";
import { hasEnded, icon, tone } from "./state.js";

const QUARTERS = [0, 1, 2, 3, 4];

/** Each row has an `instance` and its `tries`. */
export function timeline(run, rows, selected) {
  const now = Date.now();
  // Clearing an ended run queues it anew. Nothing waited in between, so the axis starts there.
  const queued = +new Date(run.queued_at);
  const lanes = rows.map(({ instance, tries }) => ({
    instance,
    spans: spansOf(instance, tries, now)
      .filter((one) => one.until >= queued)
      .map((one) => ({ ...one, from: Math.max(one.from, queued) })),
  }));
  const queue = span("waiting", "Queued", run.queued_at, run.start_date ?? run.end_date ?? now);
  const all = [queue, ...lanes.flatMap((lane) => lane.spans)];
  const start = Math.min(...all.map((one) => one.from));
  const end = Math.max(start + 1, hasEnded(run) ? 0 : now, ...all.map((one) => one.until));
  const percent = (length) => `${(100 * length) / (end - start)}%`;

  const track = (spans) =>
    h(
      "span.track",
      spans.map(({ kind, label, from, until }) =>
        h(`span.span.${kind}`, {
          style: { left: percent(from - start), width: percent(until - from) },
          title: `${label} for ${duration((until - from) / 1000)}, from ${stamp(from)}`,
        }),
      ),
    );
  const tick = (quarter) => h("span", quarter ? duration(((end - start) * quarter) / 4000) : "0");

  return h(
    "div.timeline",
    h("div.lane.axis", h("span"), h("span.ticks", QUARTERS.map(tick)), h("span")),
    queue.until - queue.from >= 1000 &&
      h(
        "div.lane",
        { key: "queue" },
        h("span.name", icon("queued"), muted("Run queued")),
        track([queue]),
        h("span.took", duration((queue.until - queue.from) / 1000)),
      ),
    lanes.map(({ instance, spans }) => {
      const name = instanceName(instance);
      const index = instance.map_index < 0 ? null : instance.map_index;
      const href = here({ task: instance.task_id, index, try: null, lines: null, xcoms: null });
      return h(
        "a.lane",
        { key: instance.id, href, "aria-current": instance.id === selected?.id && "true" },
        h("span.name", { title: name }, icon(tryState(instance)), h("span", name)),
        track(spans),
        h("span.took", elapsed(instance)),
      );
    }),
  );
}

export function timelineLegend() {
  return h(
    "div.legend",
    h("span", h("span.span.working.idle"), "working"),
    h("span", h("span.span.waiting"), "waiting"),
  );
}

function span(kind, label, from, until) {
  return { kind, label, from: +new Date(from), until: +new Date(until) };
}

function spansOf(instance, tries, now) {
  const spans = [];
  let ready = tries.length > 1 ? null : instance.scheduled_when;
  for (const made of tries.filter((one) => one.start_date)) {
    if (ready && new Date(ready) < new Date(made.start_date)) {
      spans.push(span("waiting", `Waited to start try ${made.try_number}`, ready, made.start_date));
    }
    spans.push(...spansOfTry(made, now));
    ready = made.end_date;
  }
  if (ready && ["scheduled", "up_for_retry"].includes(instance.state)) {
    spans.push(span("waiting", "Waiting to start", ready, now));
  }
  return spans;
}

function spansOfTry(made, now) {
  const end = made.end_date ?? now;
  const colour = tone(
    made.state === "up_for_retry" ? "failed" : made.end_date ? tryState(made) : "running",
  );
  const work = (from, until) =>
    span(`working.${colour}`, `Try ${made.try_number} worked`, from, until);
  const deferred = made.deferred_at;
  if (!deferred) return [work(made.start_date, end)];
  const spans = [
    work(made.start_date, deferred),
    span("waiting", "Deferred", deferred, made.resumed_at ?? end),
  ];
  return made.resumed_at ? [...spans, work(made.resumed_at, end)] : spans;
}
