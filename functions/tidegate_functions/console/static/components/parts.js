// The small pieces that every page is made of.

import { h } from "../lib/dom.js";
import { minute, number, relative, stamp, zoneName } from "../lib/format.js";
import { toJson } from "../lib/json.js";
import { here, to } from "../lib/links.js";

export const link = (href, ...children) => h("a", { href }, children);
export const muted = (...children) => h("span.muted", children);
export const dagLink = (dagId) => link(to.dag(dagId), dagId);
export const runLink = (dagId, runId) => h("a.id", { href: to.run(dagId, runId) }, runId);

/** A link to another site. An address that is not for the web stays text. */
export function outside(href, ...children) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return h("span", children, ` (${href})`);
  return h("a", { href, target: "_blank", rel: "noopener noreferrer" }, children);
}

export function button(label, onclick, kind = "plain") {
  return h(`button.button.${kind}`, { type: "button", onclick }, label);
}

function timeAs(text, moment) {
  const title = `${stamp(moment)} ${zoneName()}, ${relative(moment)}`;
  return h("time", { datetime: moment, title }, text);
}

export const time = (moment) => moment && timeAs(stamp(moment), moment);
export const shortTime = (moment) => moment && timeAs(minute(moment), moment);
export const ago = (moment) => moment && timeAs(relative(moment), moment);

export function heading({ trail = [], title, status, about, actions }) {
  const crumbs = trail.map(([label, href]) => link(href, label));
  return h(
    "header.heading",
    h(
      "div",
      crumbs.length > 0 && h("nav.trail", { "aria-label": "Breadcrumb" }, crumbs),
      h("div.title", h("h1", title), status),
      about && h("p.about", about),
    ),
    h("div.actions", actions),
  );
}

export function card(title, body, aside) {
  return h(
    "section.card",
    { key: title, "aria-label": title },
    h("header", h("h2", title), aside && h("div.aside", aside)),
    body,
  );
}

/** Says that there is nothing, and what to do about it. */
export function empty(title, ...advice) {
  return h("div.empty", h("strong", title), advice.length > 0 && h("p", advice));
}

export const notice = (tone, ...children) => h(`div.notice.${tone}`, children);

/** `columns` maps each heading to a function from row to cell. */
export function table(rows, columns, { key, selected } = {}) {
  const cells = (row) => Object.values(columns).map((cell) => h("td", cell(row) ?? muted("–")));
  return h(
    "div.scroll",
    h(
      "table.list",
      h(
        "thead",
        h(
          "tr",
          Object.keys(columns).map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h("tr", { key: key?.(row), class: selected?.(row) && "selected" }, cells(row)),
        ),
      ),
    ),
  );
}

/** Names and values, leaving out those that have no value. */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function json(value) {
  return Object.keys(value ?? {}).length ? h("pre.json", toJson(value, 2)) : null;
}

/** Links that set one parameter of the address. `choices` has pairs of value and label. */
export function switcher(label, parameter, choices, chosen, also = {}) {
  return h(
    "nav.switcher",
    { "aria-label": label },
    choices.map(([value, text]) =>
      h(
        "a",
        { href: here({ ...also, [parameter]: value }), "aria-current": value === chosen && "true" },
        text,
      ),
    ),
  );
}

/** The first few of some elements, and a count that opens the rest. */
export function few(elements, most = 3) {
  if (elements.length === 0) return null;
  const rest = elements.slice(most);
  return h("span.few", elements.slice(0, most), more(rest.length, h("span.few", rest)));
}

export function more(many, content) {
  return many > 0 && h("details.more", h("summary", `+${number(many)} more`), content);
}
