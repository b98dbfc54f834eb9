// JSON in which a number stays as it was written: 2.0 is a float to Python, and ids have 64 bits.

class Written extends Number {
  constructor(source) {
    super(source);
    this.source = source;
  }

  toString() {
    return this.source;
  }

  toJSON() {
    return JSON.rawJSON(this.source);
  }
}

export function fromJson(text) {
  return JSON.parse(text, (_, value, { source } = {}) =>
    typeof value === "number" && source !== String(value) ? new Written(source) : value,
  );
}

export const toJson = (whole, indent) => JSON.stringify(whole, null, indent);
