// The DAG files that did not load, above every page. Only `tidegate dev` runs with any.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notice } from "./parts.js";

const SHOWN = 100;

export async function brokenFiles() {
  const { import_errors: errors, total_entries: total } = await get("/importErrors", {
    limit: SHOWN,
  });
  const place = ({ filename, line }) => (line ? `${filename}:${line}` : filename);
  const row = (error) =>
    h(
      "li",
      { key: error.import_error_id },
      h("strong.id", place(error)),
      h("pre", error.stack_trace),
    );
  return (
    total > 0 &&
    notice(
      "bad",
      h(
        "details",
        { open: total === 1 },
        h(
          "summary",
          total === 1
            ? `A DAG file has an error, at ${place(errors[0])}.`
            : `${count(total, "error")} in the DAG files. The first is at ${place(errors[0])}.`,
        ),
        h("ul.errors", errors.map(row)),
      ),
    )
  );
}
