import type { Analysis } from "../api/types";
import type { Child } from "../ui/dom";
import { plural } from "../ui/format";
import { note } from "../ui/notes";

/** An analysis that reads its events by their layout. */
export interface Checked extends Analysis {
  unknown_layouts: { name: string; version: number; count: number; reason: string }[];
}

export function layoutNotes({ unknown_layouts: layouts }: Checked): Child {
  return layouts.map(({ name, version, count, reason }) =>
    note("warning", `Left out: ${plural(count, `${name} event`)} of version ${version}. ${reason}`),
  );
}
