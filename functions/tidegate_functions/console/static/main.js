// Shows the page that the address names, and keeps it up to date.
//
// A page is an async function from the address to elements. It reads all that it shows and keeps
// no state, so a refresh is the same call again.

import { update } from "./lib/dom.js";
import { current, to } from "./lib/links.js";
import { drawBar } from "./components/bar.js";
import { brokenFiles } from "./components/broken_files.js";
import { fitGraph } from "./components/graph.js";
import { empty, heading, link, notice } from "./components/parts.js";
import { search } from "./dialogs/search.js";
import { assetPage } from "./pages/asset.js";
import { assetsPage } from "./pages/assets.js";
import { backfillsPage } from "./pages/backfills.js";
import { dagPage } from "./pages/dag.js";
import { dagsPage } from "./pages/dags.js";
import { heldPage } from "./pages/held.js";
import { inboxPage } from "./pages/inbox.js";
import { lineagePage } from "./pages/lineage.js";
import { overviewPage } from "./pages/overview.js";
import { resourcesPage } from "./pages/resources.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { waitingPage } from "./pages/waiting.js";

const REFRESH_MS = 5000;
const ROUTES = [
  [/^\/$/, overviewPage],
  [/^\/dags$/, dagsPage],
  [/^\/dags\/([^/]+)$/, dagPage],
  [/^\/dags\/([^/]+)\/runs\/([^/]+)$/, runPage],
  [/^\/runs$/, runsPage],
  [/^\/waiting$/, waitingPage],
  [/^\/held$/, heldPage],
  [/^\/assets$/, assetsPage],
  [/^\/assets\/(\d+)$/, assetPage],
  [/^\/lineage$/, lineagePage],
  [/^\/backfills$/, backfillsPage],
  [/^\/inbox$/, inboxPage],
  [/^\/resources$/, resourcesPage],
];

const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let shown = { route: null, address: null };
let reading = false,
  again = false,
  timer;

async function read({ route, query }) {
  for (const [pattern, page] of ROUTES) {
    const match = route.match(pattern);
    if (match) return page(query, ...match.slice(1).map(decodeURIComponent));
  }
  return failure("Not found", "The console has no page at this address.");
}

function failure(title, message, advice) {
  return [heading({ title }), empty(message, advice, link(to.overview(), "Go to the overview"))];
}

function draw(route, content) {
  const arrived = route !== shown.route;
  if (arrived) main.replaceChildren();
  update(main, content);
  fitGraph();
  document.title = `${main.querySelector("h1").textContent} · Tidegate`;
  if (arrived && shown.route !== null) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  if (location.hash !== shown.address) main.querySelectorAll(".timeline").forEach(reveal);
}

/** Scrolls a list, and not the page, until its current row can be seen. */
function reveal(list) {
  const row = list.querySelector("[aria-current]")?.getBoundingClientRect();
  const box = list.getBoundingClientRect();
  if (row && (row.top < box.top || row.bottom > box.bottom)) {
    list.scrollTop += row.top - box.top - (box.height - row.height) / 2;
  }
}

async function show() {
  const address = location.hash,
    place = current();
  // If this has no answer, the page has none either, and says so.
  const broken = brokenFiles().catch(() => null);
  const [content, error] = await read(place).then(
    (made) => [made],
    (thrown) => [null, thrown],
  );
  const banner = await broken;
  if (address !== location.hash) return;
  if (error && error.status === undefined) console.error(error);
  const gone = error?.status === 404;
  if (error && !gone && address === shown.address) {
    update(trouble, notice("warn", `This page is out of date. ${error.message}`));
    return;
  }
  update(trouble, banner);
  const [title, advice] = gone
    ? ["Not found", "Press / to search. "]
    : ["No answer", "It is tried again shortly. "];
  draw(place.route, content ?? failure(title, error.message, advice));
  shown = { route: place.route, address: error ? null : address };
}

/** One reading at a time, so that a slow answer can neither pile up nor overwrite a newer one. */
async function refresh() {
  drawBar();
  main.ariaBusy = String(location.hash !== shown.address);
  again = reading;
  if (reading) return;
  clearTimeout(timer);
  reading = true;
  try {
    await show();
  } finally {
    reading = false;
    main.ariaBusy = "false";
    // Each request to a deployed stack costs money, so a tab that nobody sees asks for nothing.
    timer = setTimeout(() => (again || !document.hidden) && refresh(), again ? 0 : REFRESH_MS);
  }
}

addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select, dialog");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search();
  }
});
refresh();
