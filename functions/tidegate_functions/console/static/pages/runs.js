// Every DAG's runs: the lists of which the overview shows the beginning.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { elapsed, words } from "../lib/format.js";
import { to } from "../lib/links.js";
import { chosenAmong, olderAndNewest } from "../components/lists.js";
import { dagLink, empty, heading, runLink, switcher, table, time } from "../components/parts.js";
import { runBadge } from "../components/state.js";

const ROWS = 50;
const VIEWS = [
  [undefined, "All", []],
  ["active", "Active", ["queued", "running"]],
  ["running", "Running", ["running"]],
  ["queued", "Queued", ["queued"]],
  ["failed", "Failed or cancelled", ["failed"]],
];
const COLUMNS = {
  Run: (run) => runLink(run.dag_id, run.dag_run_id),
  DAG: (run) => dagLink(run.dag_id),
  State: runBadge,
  Type: (run) => words(run.run_type),
  Started: (run) => time(run.start_date),
  Took: elapsed,
};

export async function runsPage({ state, cursor }) {
  const [chosen, , states] = chosenAmong(VIEWS, state, "state");
  const query = { state: states, order_by: "-run_after", limit: ROWS, cursor, count: false };
  const page = await get("/dags/~/dagRuns", query);
  const key = (run) => to.run(run.dag_id, run.dag_run_id);
  return [
    heading({ title: "Runs" }),
    h(
      "section.card",
      h(
        "header",
        switcher("State", "state", VIEWS, chosen, { cursor: null }),
        olderAndNewest(page),
      ),
      page.dag_runs.length
        ? table(page.dag_runs, COLUMNS, { key })
        : empty("There is no such run."),
    ),
  ];
}
