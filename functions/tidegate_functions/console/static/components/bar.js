// The bar at the top of every page.

import { h, update } from "../lib/dom.js";
import { current, refresh, to } from "../lib/links.js";
import { theme, zone } from "../lib/preferences.js";
import { person, signOut } from "../lib/session.js";
import { search } from "../dialogs/search.js";

const LOGO = new URL("../logo.svg", import.meta.url);
const SECTIONS = [
  ["Overview", to.overview()],
  ["DAGs", to.dags()],
  ["Runs", to.runs()],
  ["Assets", to.assets()],
  ["Lineage", to.lineage()],
  ["Backfills", to.backfills()],
  ["Inbox", to.inbox()],
  ["Resources", to.resources()],
];

export function drawBar() {
  document.documentElement.dataset.theme = theme.value.toLowerCase();
  const section = `#/${current().route.split("/")[1]}`;
  update(
    document.querySelector("#bar"),
    h(
      "button.button.skip",
      { onclick: () => document.querySelector("main").focus() },
      "Skip to the page",
    ),
    h("span.brand", h("img", { src: LOGO, alt: "", width: 22, height: 22 }), "Tidegate"),
    h(
      "nav",
      { "aria-label": "Sections" },
      SECTIONS.map(([label, href]) =>
        h("a", { href, "aria-current": href === section && "page" }, label),
      ),
    ),
    h("button.button.find", { onclick: search, "aria-keyshortcuts": "/" }, "Search", h("kbd", "/")),
    toggle("Time", zone),
    toggle("Theme", theme),
    account(person()),
  );
}

function account(signedIn) {
  if (!signedIn) return null;
  const name = signedIn.mayAct ? signedIn.email : `${signedIn.email} (may not act)`;
  return h("button.button.toggle", { onclick: signOut }, h("span.muted", name), " Sign out");
}

function toggle(label, preference) {
  function onclick() {
    preference.next();
    refresh();
  }
  return h("button.button.toggle", { onclick }, h("span.muted", label), " ", preference.value);
}
