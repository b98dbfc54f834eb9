// The tasks that wait, a few runs at a time, the oldest first.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { instanceName } from "../lib/format.js";
import { to } from "../lib/links.js";
import { olderAndNewest, paged } from "../components/lists.js";
import { ago, dagLink, empty, heading, link, table } from "../components/parts.js";
import { badge } from "../components/state.js";

const COLUMNS = {
  Task: (task) => link(to.instance(task), instanceName(task)),
  DAG: (task) => dagLink(task.dag_id),
  State: (task) => badge(task.state),
  Since: (task) => ago(task.start_date ?? task.scheduled_when),
  "Waits for": (task) => task.waiting_for ?? ["its retry, ", ago(task.retry_at)],
  "Gives up": (task) => ago(task.gives_up_at),
};

export async function waitingPage({ cursor }) {
  const page = await get("/ui/waiting", { cursor });
  const [shown, pager] = paged(page.task_instances);
  const none = page.next_cursor || cursor ? "No task of these runs waits." : "No task waits.";
  return [
    heading({ title: "Waiting tasks", actions: olderAndNewest(page, ["Later runs", "Oldest"]) }),
    h(
      "section.card",
      shown.length ? table(shown, COLUMNS, { key: (task) => task.id }) : empty(none),
      pager,
    ),
  ];
}
