// Finds a DAG or an asset by a part of its name.

import { get } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { go, to } from "../lib/links.js";
import { empty, muted } from "../components/parts.js";
import { modal } from "./dialog.js";

const OF_EACH_KIND = 6;
const TYPING_MS = 120;

async function find(text) {
  const pattern = text.trim();
  const [{ dags }, { assets }] = await Promise.all([
    get("/dags", { dag_id_pattern: pattern, limit: OF_EACH_KIND }),
    get("/assets", { name_pattern: pattern, limit: OF_EACH_KIND, order_by: "name" }),
  ]);
  const exact = (one) => Number(one.name === pattern);
  return [
    ...dags.map((dag) => ({ kind: "DAG", name: dag.dag_id, href: to.dag(dag.dag_id) })),
    ...assets.map((asset) => ({ kind: "Asset", name: asset.name, href: to.asset(asset.id) })),
  ].sort((one, other) => exact(other) - exact(one));
}

export function search() {
  let found = [],
    chosen = 0,
    foundFor,
    timer;

  function open(href) {
    dialog.close();
    go(href);
  }

  function draw() {
    const option = ({ kind, name, href }, index) =>
      h(
        "div",
        {
          id: `found-${index}`,
          role: "option",
          "aria-selected": `${index === chosen}`,
          onclick: () => open(href),
        },
        h("span", name),
        muted(kind),
      );
    update(
      results,
      found.length
        ? found.map(option)
        : empty("No DAG or asset matches.", "Try a shorter part of the name."),
    );
    box.setAttribute("aria-activedescendant", `found-${chosen}`);
  }

  async function look() {
    const text = box.value;
    try {
      const matches = await find(text);
      if (text !== box.value) return;
      [found, chosen, foundFor] = [matches, 0, text];
      draw();
    } catch (error) {
      found = [];
      update(results, empty("The search failed.", error.message));
    }
  }

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(look, TYPING_MS);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      chosen = (chosen + step + found.length) % found.length;
      draw();
    } else if (event.key === "Enter") {
      // A quick typist is ahead of the results.
      if (foundFor !== box.value) await look();
      if (found[chosen]) open(found[chosen].href);
    }
  }

  const label = "Search DAGs and assets";
  const roles = {
    role: "combobox",
    "aria-label": label,
    "aria-controls": "found",
    "aria-expanded": "true",
  };
  const box = h("input", {
    placeholder: label,
    autocomplete: "off",
    spellcheck: "false",
    oninput,
    onkeydown,
    ...roles,
  });
  const results = h("div", { id: "found", role: "listbox", "aria-label": "Matches" });
  const dialog = modal("search", label, [box, results]);
  look();
}
