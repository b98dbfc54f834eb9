// Times, spans and counts as words.

import { zone } from "./preferences.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** `2026-01-31 09:00:00`, in the zone that the reader chose. */
export function stamp(moment) {
  const date = new Date(moment);
  const offset = zone.value === "UTC" ? 0 : date.getTimezoneOffset() * 60_000;
  return new Date(date - offset).toISOString().slice(0, 19).replace("T", " ");
}

export const minute = (moment) => stamp(moment).slice(0, 16);

/** `2026-01-31 09:00` in a named zone, whichever the reader chose. */
export function minuteIn(timeZone, moment) {
  const style = { timeZone, dateStyle: "short", timeStyle: "short" };
  // The Swedish write dates as ISO 8601 does.
  return new Date(moment).toLocaleString("sv", style);
}

export function zoneName() {
  return zone.value === "UTC" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/** `3h 20m`, or with one unit `3h`. */
export function duration(seconds, units = 2) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))}ms`;
  if (seconds < 10 && units > 1) return `${+seconds.toFixed(1)}s`;
  const largest = UNITS.findIndex(([, size]) => seconds >= size);
  let left = seconds;
  const parts = UNITS.slice(largest, largest + units).map(([name, size]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole && `${whole}${name}`;
  });
  return parts.filter(Boolean).join(" ");
}

/** How long something took, or has taken so far. */
export function elapsed({ start_date: start, end_date: end }) {
  return start ? duration((new Date(end ?? Date.now()) - new Date(start)) / 1000) : null;
}

export function relative(moment) {
  const seconds = (new Date(moment) - Date.now()) / 1000;
  if (Math.abs(seconds) < 5) return "just now";
  const [, size] = UNITS.find(([, one]) => Math.abs(seconds) >= one);
  const rounded = duration(Math.round(Math.abs(seconds) / size) * size, 1);
  return seconds < 0 ? `${rounded} ago` : `in ${rounded}`;
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const caller = (name) => name?.replace(/^user:/, "");
export const words = (name) => name.replaceAll("_", " ");

export function instanceName(instance) {
  const { task_display_name: task, map_index: index, rendered_map_index: name } = instance;
  return index < 0 ? task : `${task} [${name ?? index}]`;
}
