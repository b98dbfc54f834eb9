// JSON in which a 64-bit id keeps all its digits.

export function fromJson(text) {
  return JSON.parse(text, (_, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value,
  );
}

export function toJson(whole, indent) {
  const exactly = (_, value) => (typeof value === "bigint" ? JSON.rawJSON(String(value)) : value);
  return JSON.stringify(whole, exactly, indent);
}
