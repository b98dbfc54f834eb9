// A form's controls for params, chosen by their JSON Schemas.

import { h } from "../lib/dom.js";
import { fromJson, toJson } from "../lib/json.js";
import { field, input, jsonInput, parsed, select } from "./dialog.js";

const FORMATS = {
  date: { type: "date" },
  time: { type: "time", step: 1 },
  email: { type: "email" },
  "idn-email": { type: "email" },
  uri: { type: "url" },
  "date-time": { placeholder: "2026-01-31T09:00:00+00:00" },
  duration: { placeholder: "P1DT2H" },
};

/**
 * `changes` takes the form's values, and gives those of the params that were not left at their
 * defaults.
 */
export function paramsForm(params) {
  const editors = Object.entries(params).map(([name, param]) => editor(name, param));
  return {
    fields: editors.map((one) => one.field),
    changes: (values) => Object.fromEntries(editors.flatMap((one) => one.entries(values))),
  };
}

function editor(key, { value, description, schema: given, required = false }) {
  const [name, schema] = [`param ${key}`, given ?? {}];
  const label = schema.title ?? key;
  const types = schema.type && [schema.type].flat();
  const needed = required || (value === null && Boolean(types) && !types.includes("null"));
  const { control, read } = controlFor(name, label, value, schema);
  control.required = needed;
  const initial = control.value;
  const hint = [
    label !== key && `${key}.`,
    needed && "Required.",
    description ?? schema.description_md,
  ];
  const readOrNull = (text) => (text === "" && types?.includes("null") ? null : read(text));
  return {
    field: field(label, control, hint.filter(Boolean).join(" ")),
    entries: (values) => (values[name] === initial ? [] : [[key, readOrNull(values[name])]]),
  };
}

function typeOf(value, schema) {
  if (!schema.type) return value === null ? "unknown" : typeof value.valueOf();
  const types = [schema.type].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : types.includes("string") ? "unknown" : "mixed";
}

function controlFor(name, label, value, schema) {
  const type = typeOf(value, schema);
  const asJson = (text) => parsed(label, text);
  const options = schema.enum ?? (type === "boolean" ? [true, false] : null);
  if (options) {
    const text = (option) => (option === null ? "" : toJson(option));
    const offered = options.map(text).includes(text(value)) ? options : [value, ...options];
    const shown = (option) => schema.values_display?.[option] ?? String(option ?? "");
    const choices = offered.map((option) => [text(option), shown(option)]);
    return { control: select(name, choices, text(value)), read: asJson };
  }
  if (type === "integer" || type === "number") {
    const step = type === "integer" ? 1 : "any";
    const limits = { min: schema.minimum, max: schema.maximum, step };
    // The browser also takes ".5" and "007", which JSON does not.
    const read = (text) => (text === "" ? null : jsonOr(text, Number));
    return { control: input(name, { type: "number", value, ...limits }), read };
  }
  if (type === "string") {
    const control =
      schema.format === "multiline" || value?.includes?.("\n")
        ? h("textarea", { name }, value)
        : input(name, { value, ...FORMATS[schema.format] });
    const withSeconds = (text) => (text.length === 5 ? `${text}:00` : text);
    return { control, read: schema.format === "time" ? withSeconds : String };
  }
  if (type === "unknown") {
    const text = typeof value === "string" || value === null ? value : toJson(value);
    const placeholder = "Text, or a JSON value";
    return {
      control: input(name, { value: text, placeholder }),
      read: (one) => jsonOr(one, String),
    };
  }
  return { control: jsonInput(name, value === null ? "" : toJson(value)), read: asJson };
}

function jsonOr(text, otherwise) {
  try {
    return fromJson(text);
  } catch {
    return otherwise(text);
  }
}
