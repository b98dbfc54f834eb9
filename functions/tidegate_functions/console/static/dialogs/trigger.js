import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { fromJson, toJson } from "../lib/json.js";
import { go, to } from "../lib/links.js";
import { ask, field, input, jsonInput, parsed, select } from "./dialog.js";

export function trigger(dag) {
  const params = Object.entries(dag.params).map(([name, param]) => editor(name, param));
  const paused = dag.is_paused ? " The DAG is paused, so the run waits until it is unpaused." : "";
  ask({
    title: `Trigger ${dag.dag_id}`,
    about: `Makes one run, outside the schedule.${paused}`,
    verb: "Trigger",
    fields: [
      params.map((param) => param.field),
      h(
        "details",
        { open: params.length === 0 },
        h("summary", "Date and conf"),
        field(
          "Logical date",
          input("date", { type: "datetime-local" }),
          `Optional. In ${dag.timezone}.`,
        ),
        dag.timetable_partitioned && field("Partition key", input("partition")),
        field("Conf", jsonInput("conf"), "Optional. A JSON object."),
      ),
    ],
    async submit(values) {
      const conf = parsed("Conf", values.conf) ?? {};
      if (conf.constructor !== Object)
        throw new Error('Conf must be an object, such as {"full": true}.');
      const run = await post(path`/dags/${dag.dag_id}/dagRuns`, {
        logical_date: values.date || null,
        last_interval: !values.date,
        partition_key: values.partition || null,
        conf: { ...Object.fromEntries(params.flatMap((param) => param.entries(values))), ...conf },
      });
      go(to.run(run.dag_id, run.dag_run_id));
      return `Triggered ${dag.dag_id}.`;
    },
  });
}

/** A control that suits the param's schema. A param that is left at its default is not sent. */
function editor(label, { value, description, schema }) {
  const name = `param ${label}`;
  const { control, read } = controlFor(name, label, value, schema ?? {});
  const initial = control.value;
  return {
    field: field(label, control, description),
    entries: (values) => (values[name] === initial ? [] : [[label, read(values[name])]]),
  };
}

function controlFor(name, label, value, schema) {
  const types = [schema.type ?? typeof value].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : "mixed";
  const asJson = (text) => parsed(label, text);
  const options = schema.enum ?? (type === "boolean" ? [true, false] : null);
  if (options) {
    const offered = options.includes(value) ? options : [value, ...options];
    const choices = offered.map((option) => [toJson(option), String(option ?? "")]);
    return { control: select(name, choices, toJson(value)), read: asJson };
  }
  if (type === "integer" || type === "number") {
    const limits = {
      min: schema.minimum,
      max: schema.maximum,
      step: type === "integer" ? 1 : "any",
    };
    const exact = (text) => (/^-?[1-9]\d*$/.test(text) ? fromJson(text) : Number(text));
    const read = (text) => (text === "" ? null : exact(text));
    return { control: input(name, { type: "number", value, ...limits }), read };
  }
  if (type === "string") {
    return {
      control: value?.includes?.("\n") ? h("textarea", { name }, value) : input(name, { value }),
      read: String,
    };
  }
  return { control: jsonInput(name, value === null ? "" : toJson(value)), read: asJson };
}
