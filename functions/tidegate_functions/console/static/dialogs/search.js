// Finds a DAG or an asset by a part of its name, its display name or its URI.

import { get } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, to } from "../lib/links.js";
import { matches, namesOf } from "../components/lists.js";
import { empty, muted } from "../components/parts.js";
import { modal } from "./dialog.js";

const OF_EACH_KIND = 6;

/** The best matches of each kind, and the way to the rest. */
function find({ dags, assets }, typed) {
  const wanted = typed.trim().toLowerCase();
  const rank = (node) => {
    const names = namesOf(node).map((name) => name.toLowerCase());
    return names.includes(wanted) ? 0 : names.some((name) => name.startsWith(wanted)) ? 1 : 2;
  };
  function ofKind(kind, nodes, list, entry) {
    const all = nodes
      .filter((node) => matches(wanted, namesOf(node)))
      .map((node) => ({ kind, rank: rank(node), ...entry(node) }))
      .sort((one, other) => one.rank - other.rank || one.name.localeCompare(other.name));
    const rest = { rank: 3, name: `All ${count(all.length, kind)}`, href: list({ q: wanted }) };
    return all.length > OF_EACH_KIND ? [...all.slice(0, OF_EACH_KIND), rest] : all;
  }
  const real = assets.filter((asset) => asset.kind === "asset");
  return [
    ...ofKind("DAG", dags, to.dags, (dag) => ({
      name: dag.dag_display_name,
      href: to.dag(dag.dag_id),
    })),
    ...ofKind("asset", real, to.assets, (asset) => ({
      name: asset.name,
      href: to.asset(asset.id),
    })),
  ].sort((one, other) => one.rank - other.rank);
}

export function search() {
  let found = [],
    chosen = 0;
  const lineage = get("/ui/lineage");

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
    try {
      [found, chosen] = [find(await lineage, box.value), 0];
      draw();
    } catch (error) {
      found = [];
      update(results, empty("The search failed.", error.message));
    }
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      chosen = (chosen + step + found.length) % found.length;
      draw();
    } else if (event.key === "Enter") {
      // A quick typist is ahead of the results.
      if (found.length === 0) await look();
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
    oninput: look,
    onkeydown,
    ...roles,
  });
  const results = h("div", { id: "found", role: "listbox", "aria-label": "Matches" });
  const dialog = modal("search", label, [box, results]);
  look();
}
