// The part of a call tree that has been fetched, and which of its calls are unfolded.

import type { Query } from "../../api/call";
import type { CallRow, PathCalls } from "./api";

/** A tree of up to this many rows comes whole and unfolded. A larger one comes a level at a time. */
const WHOLE_TREE_ROWS = 300;
const LEVEL_ROWS = 500;
/** Each fetch decodes the path again, so finding one instruction may take only so many. */
const MAX_FETCHES_TO_REVEAL = 48;

export interface Branch {
  /** Null for the branch above the roots. */
  row: CallRow | null;
  parent: Branch | null;
  children: Branch[];
  isOpen: boolean;
  /** The cursor of the children still to fetch: empty for the first, and null when there are no more. */
  rest: string | null;
}

function holds(row: CallRow | null, step: number): boolean {
  return row !== null && step >= row.first_instruction && step < row.first_instruction + row.instructions;
}

function adopt(parent: Branch, row: CallRow, isOpen: boolean): Branch {
  const branch = { row, parent, children: [], isOpen, rest: row.cut ? "" : null };
  parent.children.push(branch);
  return branch;
}

export class CallModel {
  readonly top: Branch = { row: null, parent: null, children: [], isOpen: true, rest: "" };
  private readonly fetches = new Map<Branch, Promise<void>>();

  constructor(
    private readonly calls: PathCalls,
    private readonly signal: AbortSignal,
  ) {}

  async start(): Promise<void> {
    const { items, next } = await this.page({ limit: WHOLE_TREE_ROWS });
    if (next !== null) return this.fetchMore(this.top);
    const byNode = new Map<number | null, Branch>();
    for (const row of items) byNode.set(row.node, adopt(byNode.get(row.parent) ?? this.top, row, true));
    this.top.rest = null;
  }

  async open(branch: Branch): Promise<void> {
    if (branch.rest === "") await this.fetchMore(branch);
    branch.isOpen = true;
  }

  fetchMore(branch: Branch): Promise<void> {
    const fetch = this.fetches.get(branch) ?? this.fetchChildren(branch).finally(() => this.fetches.delete(branch));
    this.fetches.set(branch, fetch);
    return fetch;
  }

  /** Unfolds the calls that lead to an instruction. */
  async reveal(step: number): Promise<void> {
    let branch = this.top;
    for (let fetches = 0; fetches < MAX_FETCHES_TO_REVEAL; ) {
      const child = branch.children.find(({ row }) => holds(row, step));
      const isAhead = step >= (branch.children.at(-1)?.row?.first_instruction ?? 0);
      branch.isOpen = true;
      if (child) {
        branch = child;
      } else if (branch.rest !== null && isAhead) {
        await this.fetchMore(branch);
        fetches++;
      } else {
        return;
      }
    }
  }

  /** The innermost call in sight that holds an instruction. */
  around(step: number): Branch {
    for (let branch = this.top; ; ) {
      const child = branch.isOpen ? branch.children.find(({ row }) => holds(row, step)) : undefined;
      if (!child) return branch;
      branch = child;
    }
  }

  private page(query: Query) {
    return this.calls.decode("calls", { fold: "true", ...query }).load(this.signal);
  }

  private async fetchChildren(branch: Branch): Promise<void> {
    const node = branch.row?.node ?? null;
    const cursor = branch.rest === "" ? null : branch.rest;
    const { items, next } = await this.page({ node, depth: node === null ? 0 : 1, limit: LEVEL_ROWS, cursor });
    for (const row of items) if (row.node !== node) adopt(branch, row, false);
    branch.rest = next;
  }
}
