import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { to } from "../lib/links.js";
import { backfillTable } from "../components/backfills.js";
import { offset, pager } from "../components/lists.js";
import { empty, heading, link } from "../components/parts.js";

const ROWS = 25;

export async function backfillsPage() {
  const page = await get("/backfills", { order_by: "-id", limit: ROWS, offset: offset() });
  return [
    heading({ title: "Backfills" }),
    h(
      "section.card",
      page.backfills.length
        ? backfillTable(page.backfills, { withDag: true })
        : empty(
            "There is no backfill.",
            link(to.dags(), "Open a DAG"),
            " that has a time schedule, and choose Backfill.",
          ),
      pager(page, ROWS),
    ),
  ];
}
