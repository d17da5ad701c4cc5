// Where each frame of a flame graph lies.

import type { Child } from "./dom";
import { fingerprint } from "./hash";

export interface FlameNode {
  /** The index of its caller, which comes before it. Null for the first node, the root. */
  parent: number | null;
  name: string;
  /** With its callees'. */
  weight: number;
  /** A colour of base.css, and how much of it to take, from 0 to 1. */
  colour: string;
  strength: number;
  /** Its figures, in words. */
  detail: string;
  /** Offered while the graph is zoomed to it. */
  links?: () => Child;
}

export interface Cell {
  node: FlameNode;
  /** Made of the names on its path, so that it means the same frame after the range has changed. */
  key: string;
  depth: number;
  /** The weight to its left. */
  start: number;
  parent: Cell | undefined;
  /** The heaviest first. */
  children: Cell[];
}

/** Narrower frames would take less than a pixel or two. */
const MIN_SHARE = 0.0015;

export function layOut(nodes: readonly FlameNode[]): Cell[] {
  const cells: Cell[] = [];
  for (const node of nodes) {
    const parent = node.parent === null ? undefined : cells[node.parent];
    const key = fingerprint(`${parent?.key ?? ""};${node.name}`);
    const cell = { node, key, depth: parent ? parent.depth + 1 : 0, start: 0, parent, children: [] };
    parent?.children.push(cell);
    cells.push(cell);
  }
  for (const cell of cells) {
    let start = cell.start;
    for (const child of cell.children.sort((a, b) => b.node.weight - a.node.weight)) {
      child.start = start;
      start += child.node.weight;
    }
  }
  return cells;
}

/** The callers of `top`, itself, and its callees that are wide enough to see, in the order of a walk. */
export function visibleCells(top: Cell): Cell[] {
  const visible: Cell[] = [];
  for (let caller = top.parent; caller; caller = caller.parent) visible.unshift(caller);
  const pending = [top];
  for (let cell = pending.pop(); cell; cell = pending.pop()) {
    visible.push(cell);
    pending.push(...cell.children.filter(({ node }) => node.weight >= top.node.weight * MIN_SHARE).reverse());
  }
  return visible;
}

/** The weight of the stacks below `top` that run through a match. Nested matches count once. */
export function matchedWeight(top: Cell, matches: (cell: Cell) => boolean): number {
  let weight = 0;
  const pending = [top];
  for (let cell = pending.pop(); cell; cell = pending.pop()) {
    if (matches(cell)) weight += cell.node.weight;
    else pending.push(...cell.children);
  }
  return weight;
}
