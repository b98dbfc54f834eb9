// A DAG's documentation. The library only parses it: HTML within stays text, and nothing is loaded.

import { h } from "../lib/dom.js";
import { lexer } from "../vendor/marked.esm.js";
import { outside } from "./parts.js";

const within = (selector) => (token) => h(selector, inner(token));
const cells = (tag, row) => h("tr", row.map(within(tag)));

const ELEMENTS = {
  space: () => null,
  def: () => null,
  // The page has its own two levels of heading.
  heading: (token) => h(`h${Math.min(6, token.depth + 2)}`, inner(token)),
  paragraph: within("p"),
  blockquote: within("blockquote"),
  strong: within("strong"),
  em: within("em"),
  del: within("del"),
  text: inner,
  escape: inner,
  br: () => h("br"),
  hr: () => h("hr"),
  code: ({ text }) => h("pre.json", text),
  codespan: ({ text }) => h("code", text),
  link: (token) => outside(token.href, inner(token)),
  image: ({ href, text }) => outside(href, text || href),
  list: ({ ordered, start, items }) =>
    h(ordered ? "ol" : "ul", { start: ordered && start }, items.map(within("li"))),
  table: ({ header, rows }) =>
    h(
      "table.list",
      h("thead", cells("th", header)),
      h(
        "tbody",
        rows.map((row) => cells("td", row)),
      ),
    ),
};

function inner({ tokens, text }) {
  return tokens?.map((token) => (ELEMENTS[token.type] ?? (({ raw }) => raw))(token)) ?? text;
}

export const markdown = (text) => h("div.markdown.padded", inner({ tokens: lexer(dedent(text)) }));

/** A docstring is indented with its code, which Markdown would take for a block of code. */
function dedent(text) {
  const [first, ...rest] = text.split("\n");
  const indents = rest.filter((line) => line.trim()).map((line) => line.search(/\S/));
  const shared = Math.min(...indents);
  return [first.trimStart(), ...rest.map((line) => line.slice(shared))].join("\n");
}
