// The tasks that wait for a person's answer.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { instanceName } from "../lib/format.js";
import { to } from "../lib/links.js";
import { olderAndNewest } from "../components/lists.js";
import { ago, button, dagLink, empty, heading, link, table } from "../components/parts.js";
import { answer } from "../dialogs/answer.js";

const COLUMNS = {
  Question: ({ subject, task_instance: task }) => link(to.instance(task), subject),
  Task: ({ task_instance: task }) => [dagLink(task.dag_id), " › ", instanceName(task)],
  For: ({ assigned_users: people }) => people?.map(({ name }) => name).join(", ") || "any operator",
  Asked: (question) => ago(question.created_at),
  "Gives up": ({ task_instance: task }) => ago(task.gives_up_at),
  "": ({ task_instance: task }) =>
    h(
      "div.actions",
      button("Answer", () => answer(task), "small.primary"),
    ),
};

export async function inboxPage({ cursor }) {
  const page = await get("/dags/~/dagRuns/~/hitlDetails", {
    response_received: false,
    state: "awaiting_input",
    count: false,
    cursor,
  });
  const questions = page.hitl_details;
  return [
    heading({ title: "Inbox", actions: olderAndNewest(page, ["Next", "First"]) }),
    h(
      "section.card",
      questions.length
        ? table(questions, COLUMNS, { key: (one) => one.task_instance.id })
        : empty("No task waits for an answer."),
    ),
  ];
}
