// Filtering and paging, by way of the address.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { current, here } from "../lib/links.js";
import { muted } from "./parts.js";

const ROWS = 50;

export function filter(placeholder) {
  const oninput = ({ target }) => location.replace(here({ q: target.value, offset: null }));
  const value = current().query.q;
  return h("input.filter", {
    type: "search",
    placeholder,
    "aria-label": placeholder,
    value,
    oninput,
  });
}

/** What a DAG or an asset of the lineage can be found by. */
export function namesOf(node) {
  const names = [node.dag_id, node.dag_display_name, node.name, node.uri, ...(node.tags ?? [])];
  return names.filter(Boolean);
}

export function matches(typed, texts) {
  const wanted = (typed ?? "").trim().toLowerCase();
  return texts.some((text) => text.toLowerCase().includes(wanted));
}

/** The view that the address names. Each view begins with its name, which the default lacks. */
export function chosenAmong(views, name, what) {
  const chosen = views.find(([own]) => own === name);
  if (!chosen) throw new ApiError(404, `This page has no ${what} “${name}”.`);
  return chosen;
}

/** A page with several lists has a parameter for each. */
export function offset(parameter = "offset") {
  return Math.max(0, Number.parseInt(current().query[parameter]) || 0);
}

/** One page of a list that has been read whole, and its pager. */
export function paged(all, size = ROWS, parameter = "offset") {
  const first = offset(parameter) < all.length ? offset(parameter) : 0;
  const whole = { total_entries: all.length };
  return [all.slice(first, first + size), pager(whole, size, first, parameter)];
}

export function pager(list, size, first = offset(), parameter = "offset") {
  const { total_entries: total, total_entries_limit: cut } = list;
  if (total <= size && first === 0) return null;
  const step = (label, start, possible) =>
    h("a.button.small", { href: possible && here({ [parameter]: start }) }, label);
  const last = Math.min(first + size, total);
  return h(
    "footer.pager",
    muted(`${number(first + 1)}–${number(last)} of ${number(total)}${cut ? "+" : ""}`),
    step("Previous", Math.max(0, first - size), first > 0),
    step("Next", first + size, last < total),
  );
}

/** For a list that goes back in time by cursor. */
export function olderAndNewest({ next_cursor: next }, [onward, back] = ["Older", "Newest"]) {
  const { cursor } = current().query;
  return (
    (next || cursor) &&
    h(
      "div.actions",
      h("a.button.small", { href: next && here({ cursor: next, offset: null }) }, onward),
      h("a.button.small", { href: cursor && here({ cursor: null, offset: null }) }, back),
    )
  );
}
