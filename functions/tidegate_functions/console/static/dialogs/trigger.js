import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, to } from "../lib/links.js";
import { ask, field, input, jsonInput, onePerRequest, parsed } from "./dialog.js";
import { paramsForm } from "./params.js";

export function trigger(dag) {
  const params = paramsForm(dag.params);
  const route = path`/dags/${dag.dag_id}/dagRuns`;
  const runIdOf = onePerRequest(() => `manual__${new Date().toISOString().replace("Z", "+00:00")}`);
  const paused = dag.is_paused ? " The DAG is paused, so the run waits until it is unpaused." : "";
  ask({
    title: `Trigger ${dag.dag_display_name}`,
    about: `Makes one run, outside the schedule.${paused}`,
    verb: "Trigger",
    fields: [
      params.fields,
      h(
        "details",
        { open: params.fields.length === 0 },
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
      const request = {
        logical_date: values.date || null,
        last_interval: !values.date,
        partition_key: values.partition || null,
        conf: joined(dag.params, params.changes(values), parsed("Conf", values.conf) ?? {}),
      };
      const { name: runId, isRepeat } = runIdOf(request);
      const made = isRepeat && (await get(route + path`/${runId}`).catch(() => null));
      if (!made) await post(route, { ...request, dag_run_id: runId });
      go(to.run(dag.dag_id, runId));
      return made ? "The first try had made the run already." : `Triggered ${dag.dag_id}.`;
    },
  });
}

function joined(params, changes, conf) {
  if (conf.constructor !== Object) {
    throw new Error('Conf must be an object, such as {"full": true}.');
  }
  const twice = Object.keys(params).filter((key) => Object.hasOwn(conf, key));
  if (twice.length > 0) {
    throw new Error(`Give ${twice.join(", ")} in the form's own field, and not in Conf.`);
  }
  return { ...changes, ...conf };
}
