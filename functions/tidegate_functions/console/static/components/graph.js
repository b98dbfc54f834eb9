// A graph from left to right, whose nodes are ordinary links.

import { h, svg } from "../lib/dom.js";
import { Graph, layout } from "../vendor/dagre.esm.js";
import { button } from "./parts.js";
import { icon, tone } from "./state.js";

const NODE = { width: 184, height: 46 };
const SMALLEST_FIT = 0.7;
const ZOOM_STEP = 1.25;

// Laying out is the slow part, and a refresh seldom changes the shape.
let drawn = { shape: null };

/**
 * A node has `id`, `label`, `detail`, `state`, `href` and `kind`. It may have a `group`, and a count
 * of neighbours that are `beyond` the drawing. An edge is a pair of ids. A group has `id` and
 * `label`, and may itself be in a `group`.
 */
export function graph(label, nodes, edges, { focus, groups = [] } = {}) {
  const shape = JSON.stringify([nodes.map((node) => [node.id, node.group]), edges, focus, groups]);
  if (shape !== drawn.shape) {
    drawn = {
      shape,
      ...arrange(nodes, edges, groups),
      zoom: 1,
      focus: nodes.findIndex((node) => node.id === focus),
    };
  }
  const { width, height, places, frames, curves, zoom } = drawn;
  const zoomBy = (factor) => () => zoomTo(drawn.zoom * factor);
  return h(
    "div.graph",
    h(
      "div.viewport",
      { role: "group", "aria-label": label, tabindex: 0, onpointermove: pan },
      h(
        "div.canvas",
        { style: { width: `${width}px`, height: `${height}px`, zoom } },
        groups.map((group, index) => frame(group, frames[index])),
        svg(
          "svg",
          { width, height, "aria-hidden": "true" },
          curves.map((d) => svg("path.edge", { d })),
        ),
        nodes.map((node, index) => box(node, places[index], node.id === focus)),
      ),
    ),
    h(
      "div.zoom",
      button("Zoom out", zoomBy(1 / ZOOM_STEP), "small"),
      button("Zoom in", zoomBy(ZOOM_STEP), "small"),
    ),
  );
}

function placed({ x, y, width, height }) {
  const [left, top] = [x - width / 2, y - height / 2];
  return { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` };
}

function frame({ id, label }, place) {
  const attributes = { key: id, role: "group", "aria-label": label, style: placed(place) };
  return h("div.frame", attributes, h("span", label));
}

function box(node, place, focused) {
  const title = `${node.label}\n${node.detail}`;
  return h(
    `a.node.${node.kind}.${tone(node.state)}`,
    {
      key: node.id,
      href: node.href,
      style: placed(place),
      title,
      draggable: "false",
      "aria-current": focused && "true",
    },
    icon(node.state),
    h("span", h("strong", node.label), h("small", node.detail)),
    node.beyond &&
      h("span.beyond", { title: "Not drawn. Choose this node to see them." }, `+${node.beyond}`),
  );
}

function arrange(nodes, edges, groups) {
  // The library keeps nodes in plain objects, where a task named `constructor` would not do.
  const names = new Map(nodes.map((node, index) => [node.id, `n${index}`]));
  const groupNames = new Map(groups.map((group, index) => [group.id, `g${index}`]));
  const model = new Graph({ compound: groups.length > 0 });
  model.setGraph({
    rankdir: "LR",
    nodesep: 16,
    edgesep: 24,
    ranksep: 44,
    marginx: 24,
    marginy: 24,
  });
  for (const name of names.values()) model.setNode(name, { ...NODE });
  for (const name of groupNames.values()) model.setNode(name, {});
  for (const [members, own] of [
    [nodes, names],
    [groups, groupNames],
  ]) {
    for (const { id, group } of members) {
      if (group) model.setParent(own.get(id), groupNames.get(group));
    }
  }
  for (const [source, target] of edges) model.setEdge(names.get(source), names.get(target), {});
  layout(model);
  const { width, height } = model.graph();
  const columns = new Set([...names.values()].map((name) => Math.round(model.node(name).x)));
  const curves = model
    .edges()
    .map((edge) =>
      curve(model.node(edge.v), model.edge(edge).points.slice(1, -1), model.node(edge.w), columns),
    );
  const placesOf = (named) => [...named.values()].map((name) => model.node(name));
  return { width, height, curves, places: placesOf(names), frames: placesOf(groupNames) };
}

/** From the side of one node to the side of the other, ending in an arrowhead. */
function curve(source, bends, target, columns) {
  const way = Math.sign(target.x - source.x) || 1;
  const start = { x: source.x + (way * NODE.width) / 2, y: source.y };
  const end = { x: target.x - way * (NODE.width / 2 + 2), y: target.y };
  // An edge passes a column of nodes in a straight line.
  const passes = bends
    .filter(({ x }) => columns.has(Math.round(x)))
    .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * way * NODE.width) / 2, y })));
  const points = [start, ...passes, end];
  const steps = points.slice(1).map(({ x, y }, index) => {
    const middle = (points[index].x + x) / 2;
    return `C${middle} ${points[index].y} ${middle} ${y} ${x} ${y}`;
  });
  return `M${start.x} ${start.y}${steps.join("")}m${-5 * way} -4l${5 * way} 4l${-5 * way} 4`;
}

/** Call it once a page is drawn. A graph that has been fitted keeps the reader's zoom and place. */
export function fitGraph() {
  const viewport = document.querySelector(".graph .viewport");
  if (!viewport || viewport === drawn.fittedIn) return;
  drawn.fittedIn = viewport;
  zoomTo(Math.max(SMALLEST_FIT, Math.min(1, (viewport.clientWidth - 2) / drawn.width)));
  const start =
    drawn.places[drawn.focus] ??
    drawn.places.reduce((one, other) => (other.x < one.x ? other : one));
  centre(viewport, start);
}

function zoomTo(zoom) {
  const viewport = document.querySelector(".graph .viewport");
  const x = (viewport.scrollLeft + viewport.clientWidth / 2) / drawn.zoom;
  const y = (viewport.scrollTop + viewport.clientHeight / 2) / drawn.zoom;
  drawn.zoom = Math.max(0.2, Math.min(2, zoom));
  viewport.firstChild.style.zoom = drawn.zoom;
  centre(viewport, { x, y });
}

function centre(viewport, { x, y }) {
  viewport.scrollTo(
    x * drawn.zoom - viewport.clientWidth / 2,
    y * drawn.zoom - viewport.clientHeight / 2,
  );
}

function pan({ buttons, pointerType, currentTarget, movementX, movementY }) {
  if (buttons === 1 && pointerType === "mouse") currentTarget.scrollBy(-movementX, -movementY);
}
