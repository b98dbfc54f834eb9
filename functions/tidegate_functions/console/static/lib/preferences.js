// The reader's choices, which the browser remembers.

function choice(name, values) {
  return {
    get value() {
      return values.find((value) => value === localStorage.getItem(name)) ?? values[0];
    },
    next() {
      localStorage.setItem(name, values[(values.indexOf(this.value) + 1) % values.length]);
    },
  };
}

export const zone = choice("zone", ["UTC", "Local"]);
export const theme = choice("theme", ["Auto", "Light", "Dark"]);
