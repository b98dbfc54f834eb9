// Answering a task that waits for a person.

import { get, instancePath, patch } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { markdown } from "../components/markdown.js";
import { ask } from "./dialog.js";
import { paramsForm } from "./params.js";

export async function answer(instance) {
  const route = `${instancePath(instance)}/${instance.map_index}/hitlDetails`;
  const question = await get(route);
  const { options, multiple, defaults } = question;
  const params = paramsForm(question.params ?? {});
  const choice = (option, place) =>
    h(
      "label.check",
      h("input", {
        type: multiple ? "checkbox" : "radio",
        name: multiple ? `option ${place}` : "option",
        value: place,
        checked: options.length === 1 || Boolean(defaults?.includes(option)),
        required: !multiple,
      }),
      option,
    );
  ask({
    title: question.subject,
    verb: "Answer",
    fields: [question.body && markdown(question.body), options.map(choice), params.fields],
    async submit(values) {
      const chosen = options.filter(
        (_, place) => `option ${place}` in values || values.option === `${place}`,
      );
      await patch(route, { chosen_options: chosen, params_input: params.changes(values) });
      return `Answered: ${chosen.join(", ")}.`;
    },
  });
}
