// Making asset events, and putting them right.

import { path, post } from "../lib/api.js";
import { count } from "../lib/format.js";
import { go, to } from "../lib/links.js";
import { ask, field, input, jsonInput, onePerRequest, parsed } from "./dialog.js";

export function emit(asset) {
  const dedupKeyOf = onePerRequest(() => crypto.randomUUID());
  ask({
    title: `Emit an event on ${asset.name}`,
    about: `It is offered to ${count(asset.scheduled_dags.length, "DAG")}. Its row says what each did with it.`,
    verb: "Emit",
    fields: [
      field("Extra", jsonInput("extra"), "Optional. A JSON object."),
      field("Partition key", input("partition"), "Only for a partitioned asset."),
    ],
    async submit(values) {
      const request = {
        asset_id: asset.id,
        extra: parsed("Extra", values.extra),
        partition_key: values.partition || null,
      };
      const event = await post("/assets/events", {
        ...request,
        dedup_key: dedupKeyOf(request).name,
      });
      go(to.asset(asset.id, { event: event.id }));
      return "The event is recorded.";
    },
  });
}

export function replay(event, dagId) {
  ask({
    title: `Replay this event to ${dagId}`,
    about: "It is delivered again, and counts towards a new run.",
    verb: "Replay",
    submit: () =>
      post(path`/assets/events/${event.id}/replay`, { dag_id: dagId }).then(() => "Replayed."),
  });
}

export function release(event) {
  ask({
    title: "Release this event",
    about: `It is delivered in spite of this: ${event.reason}`,
    verb: "Release",
    submit: () =>
      post(path`/assets/events/${event.id}/release`).then(() => "The event is released."),
  });
}

export function retract(event) {
  ask({
    title: "Retract this event",
    about: "No further run takes it. Runs that already have it go on.",
    verb: "Retract",
    danger: true,
    fields: [field("Reason", input("reason", { required: true }))],
    submit: ({ reason }) =>
      post(path`/assets/events/${event.id}/retract`, { reason }).then(
        () => "The event is retracted.",
      ),
  });
}
