// Building elements, and bringing the page up to date with new ones. A string is always text.

const HANDLERS = ["onclick", "oninput", "onchange", "onkeydown", "onpointerdown", "onpointermove"];

/** `h("a.quiet", { href }, "text")`. The attributes are optional; `key` identifies a row. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function fill(element, classes, children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false && child !== "") element.append(child);
  }
  return element;
}

/** Changes only what differs, so that scrolling, focus, selection and typing are left alone. */
export function update(parent, ...children) {
  const focused = document.activeElement;
  reconcile(parent, h("div", children));
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

function reconcile(shown, wanted) {
  const spare = Map.groupBy([...shown.childNodes].reverse(), identity);
  const pairs = [...wanted.childNodes].map((next) => [spare.get(identity(next))?.pop(), next]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = shown.firstChild;
  for (const [old, next] of pairs) {
    if (old) patch(old, next);
    if (old && old === place) place = place.nextSibling;
    else shown.insertBefore(old ?? next, place);
  }
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

function patch(old, next) {
  if (old instanceof Text) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    // Whether a <details> is open is the reader's choice.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = next.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) old[handler] = next[handler];
  if (old.type === "search" && old !== document.activeElement) old.value = next.value;
  reconcile(old, next);
}
