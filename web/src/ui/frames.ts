import type { Frame } from "../api/types";
import { h } from "./dom";
import type { Column } from "./table";

/** Such as "quote.cpp:41"; null without a PDB. */
export function sourceLine({ file, line }: Pick<Frame, "file" | "line">): string | null {
  return file ? `${file.split(/[\\/]/).at(-1) ?? file}:${line ?? 0}` : null;
}

export function frameName(frame: Frame): string {
  return frame.symbol ?? frame.address ?? "unknown";
}

/** Innermost frame first. */
export function stack(frames: readonly Frame[], headline?: Frame): HTMLElement {
  const lines = frames.map((frame) =>
    h(
      "li",
      { class: frame === headline ? "headline" : null, title: frame.file ?? null },
      h("span", {}, frameName(frame)),
      frame.symbol !== null && h("span", { class: "quiet" }, sourceLine(frame) ?? frame.address),
    ),
  );
  return h("ol", { class: "stack", "aria-label": "Stack" }, lines);
}

/** For a list of instructions, each at one of `places`. It names a line only where that changes. */
export function sourceColumn<Row>(places: readonly Pick<Frame, "file" | "line">[], width: string): Column<Row> {
  const lines = places.map(sourceLine);
  return {
    title: "Source",
    width,
    kind: "quiet",
    cell: (_, index) => lines[index] !== lines[index - 1] && lines[index],
  };
}
