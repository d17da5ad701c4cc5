// Threads as boxes, and an arrow from each to what it waits for. The end of the chains is at the right.

import { type Child, h, svg } from "../../ui/dom";
import { duration, processName, words } from "../../ui/format";
import type { ChainEnd, Edge, WaitingThread } from "./api";
import { type NodeId, placeThreads } from "./layout";

const BOX = { width: 220, height: 46 };
const STEP = { x: BOX.width + 130, y: BOX.height + 22 };
/** Room at the right for the arrows of a ring, and their labels. */
const RING_ROOM = 280;
const RING_BULGE = { down: 46, up: 250 };
const HEAD = 7;
const KIND_NAMES = new Map([
  ["alpc", "ALPC"],
  ["com", "COM"],
  ["send_message", "SendMessage"],
]);

interface Point {
  x: number;
  y: number;
}

export interface GraphSpec {
  end: ChainEnd;
  edges: readonly Edge[];
  threads: ReadonlyMap<NodeId, WaitingThread>;
  link: (thread: WaitingThread) => string;
}

export function kindName({ kind }: Edge): string {
  return KIND_NAMES.get(kind) ?? words(kind);
}

function label(edge: Edge, { x, y }: Point, anchor: "start" | "middle"): Child {
  const time = edge.wait_ns !== null && svg("text", { x, y: y + 14, "text-anchor": anchor }, duration(edge.wait_ns));
  return [svg("text", { x, y: y - 5, "text-anchor": anchor }, kindName(edge)), time];
}

function head({ x, y }: Point, direction: 1 | -1): SVGElement {
  return svg("path", { class: "head", d: `M${x} ${y}l${-direction * HEAD} ${-HEAD / 2}v${HEAD}z` });
}

/** From one box's right side to the next one's left. */
function chainArrow(edge: Edge, from: Point, to: Point): Child {
  const start = { x: from.x + BOX.width, y: from.y + BOX.height / 2 };
  const tip = { x: to.x, y: to.y + BOX.height / 2 };
  const turn = tip.x - 2.5 * HEAD;
  return [
    svg("path", { d: `M${start.x} ${start.y}H${turn}V${tip.y}H${tip.x - HEAD}` }),
    head(tip, 1),
    label(edge, { x: (start.x + turn) / 2, y: start.y }, "middle"),
  ];
}

/** A ring's boxes stand one above the other, and the arrow that closes it goes round the others. */
function ringArrow(edge: Edge, from: Point, to: Point): Child {
  const isDown = to.y > from.y;
  const x = from.x + BOX.width;
  const [start, tip] = [from.y + BOX.height * 0.72, to.y + BOX.height * 0.28];
  const bulge = isDown ? RING_BULGE.down : RING_BULGE.up;
  return [
    svg("path", { d: `M${x} ${start}C${x + bulge} ${start} ${x + bulge} ${tip} ${x + HEAD} ${tip}` }),
    head({ x, y: tip }, -1),
    label(edge, { x: x + bulge * 0.75 + 8, y: (start + tip) / 2 }, "start"),
  ];
}

function box(spec: GraphSpec, id: NodeId, isEnd: boolean, { x, y }: Point): HTMLElement {
  const thread = spec.threads.get(id);
  const owner = processName(thread ?? spec.end) || "Unknown";
  const name = id === null ? "No thread is known" : `Thread ${id} ${thread?.name ?? ""}`;
  const attributes = { class: isEnd ? "thread end" : "thread", title: `${owner}\n${name}` };
  const content = [h("strong", {}, owner), h("span", {}, name)];
  const element = thread ? h("a", { ...attributes, href: spec.link(thread) }, content) : h("div", attributes, content);
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` });
  return element;
}

export function waitGraph(spec: GraphSpec): HTMLElement {
  const spots = [...placeThreads(spec.edges)];
  const farthest = Math.max(...spots.map(([, { distance }]) => distance));
  const points = new Map(
    spots.map(([id, { distance, row }]) => [id, { x: (farthest - distance) * STEP.x, y: row * STEP.y }]),
  );
  const arrows = spec.edges.map((edge) => {
    const [from, to] = [points.get(edge.tid), points.get(edge.waits_for_tid)];
    const draw = edge.in_deadlock ? ringArrow : chainArrow;
    return from && to && svg("g", { class: edge.in_deadlock ? "ring" : null }, draw(edge, from, to));
  });
  const width = farthest * STEP.x + BOX.width + (spec.edges.some((edge) => edge.in_deadlock) ? RING_ROOM : 0);
  const height = Math.max(...spots.map(([, { row }]) => row)) * STEP.y + BOX.height;
  const boxes = spots.map(([id, { distance }]) => box(spec, id, distance === 0, points.get(id) ?? { x: 0, y: 0 }));
  return h("div", { class: "wait-graph" }, svg("svg", { width, height, "aria-hidden": "true" }, arrows), boxes);
}
