// Signs the reader in where the console is hosted, and then starts it.

import { finishSignIn, hosting, idToken, signIn } from "./lib/session.js";

// Each request runs a function, and a new account may run only ten at once, its tasks included.
const AT_ONCE = 3;

async function fillCache(addresses) {
  async function fetchRest() {
    while (addresses.length > 0) await (await fetch(addresses.pop())).blob();
  }
  await Promise.all(Array.from({ length: AT_ONCE }, fetchRest));
}

try {
  if (hosting) {
    await finishSignIn();
    await idToken();
    await fillCache(hosting.scripts);
  }
  await import("./main.js");
} catch (error) {
  const { h, update } = await import("./lib/dom.js");
  update(
    document.querySelector("main"),
    h("h1", "The console did not start"),
    h("p", error.message),
    hosting && h("button.button", { onclick: signIn }, "Sign in again"),
  );
}
