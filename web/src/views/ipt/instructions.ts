import { download } from "../../api/download";
import type { Frame } from "../../api/types";
import { follow, go, linkWith } from "../../place";
import { actionButton } from "../../ui/actions";
import { pager } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { button, type Child, h } from "../../ui/dom";
import { count, words } from "../../ui/format";
import { frameName, sourceColumn } from "../../ui/frames";
import { badge, placeholder } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import type { Gap, Instruction } from "./api";
import { chosenStep, type Path } from "./path";

/** The list moves in strides, and has a margin on both sides, so that the chosen instruction is never at its edge. */
const STRIDE = 300;
const MARGIN = 40;
const BRANCH_TO_ADDRESS = /^((?:\w+ )+)(0x[\da-f]+)$/;
const ENTRY_NAMES = { start: "start", resume: "resumed", interrupt: "interrupt", gap: "after a gap" };

/** Without the module where there is a function's name, as a column has little room. */
export function shortName(frame: Frame): string {
  return frame.function === null ? frameName(frame) : frameName(frame).replace(/^[^!]*!/, "");
}

/** A branch names its target, or else gives its distance, in place of an address of 16 digits. */
function readable({ text, frame, target, taken }: Omit<Instruction, "index" | "entry">): Child {
  const [, mnemonic, address] = BRANCH_TO_ADDRESS.exec(text) ?? [];
  const outcome = taken !== null && h("span", { class: "quiet" }, taken ? " taken" : " not taken");
  if (address === undefined || frame.address === null || !/^(j|call|loop)/.test(text)) {
    return [text, target && h("span", { class: "quiet" }, ` → ${shortName(target)}`), outcome];
  }
  const distance = BigInt(address) - BigInt(frame.address);
  const relative = distance < 0n ? `$-0x${(-distance).toString(16)}` : `$+0x${distance.toString(16)}`;
  const operand = target && taken === null ? shortName(target) : relative;
  return [h("span", { title: text }, mnemonic, operand), outcome];
}

function entryBadge({ entry, index }: Instruction, gaps: readonly Gap[]): Child {
  const gap = entry === "gap" ? gaps.find(({ instruction }) => instruction === index) : undefined;
  if (gap) {
    const cause = gap.reason === "missing_module" && gap.module ? `no ${gap.module}` : words(gap.reason).toLowerCase();
    return badge("warning", `${ENTRY_NAMES.gap}: ${cause}`);
  }
  return entry !== null && badge(entry === "gap" ? "warning" : "info", ENTRY_NAMES[entry]);
}

export function instructionColumns(rows: readonly Instruction[], gaps: readonly Gap[]): Column<Instruction>[] {
  const frames = rows.map(({ frame }) => frame);
  const place = ({ frame }: Instruction) =>
    h("span", { title: `${frameName(frame)}\n${frame.address ?? ""}` }, shortName(frame));
  const digits = count(rows.at(-1)?.index ?? 0).length;
  return [
    { title: "#", width: `calc(${digits}ch + 22px)`, kind: "number", cell: ({ index }) => count(index) },
    { title: "Location", width: "32%", kind: "code", cell: place },
    { title: "Instruction", kind: "code", cell: (row) => [readable(row), entryBadge(row, gaps)] },
    ...(frames.some(({ file }) => file !== null) ? [sourceColumn<Instruction>(frames, "8.4em")] : []),
  ];
}

/** Rules off the places where the path enters another function, or breaks. */
function instructionRowClass(rows: readonly Instruction[]): (row: Instruction) => string | null {
  const first = rows[0]?.index ?? 0;
  return ({ entry, index, frame }) => {
    const before = rows[index - first - 1]?.frame;
    if (!before) return null;
    if (entry !== null) return "break";
    return before.function === frame.function && before.module === frame.module ? null : "enters";
  };
}

/** Brings the chosen row to the middle whenever something else than the list itself has chosen it. */
function keepCentred(signal: AbortSignal, list: HTMLElement): HTMLElement {
  follow(signal, () => {
    if (list.matches(":focus-within")) return;
    requestAnimationFrame(() => {
      const row = list.querySelector<HTMLElement>('[aria-selected="true"]');
      if (row) list.scrollTop = row.offsetTop - list.clientHeight / 3;
    });
  });
  return list;
}

export function instructionList(signal: AbortSignal, path: Path): Child {
  const { calls, summary } = path;
  if (summary.instructions === 0) {
    return placeholder(
      "No instructions were decoded",
      "Intel PT records only branches, so it needs the code that ran.",
    );
  }
  const choose = (step: number) => go(linkWith({ step, node: null }), "replace");
  const start = () => Math.max(Math.floor(chosenStep(path) / STRIDE) * STRIDE - MARGIN, 0);
  const span = () => ({ start: start(), count: STRIDE + 2 * MARGIN });
  const selection = {
    isSelected: ({ index }: Instruction) => index === chosenStep(path),
    select: ({ index }: Instruction) => choose(index),
  };
  const list = panel(
    signal,
    () => calls.decode("instructions", { ...span(), limit: span().count }),
    ({ items }, content) => {
      const columns = instructionColumns(items, summary.gaps);
      const spec = { label: "Instructions", columns, selection, rowClass: instructionRowClass(items) };
      return keepCentred(content, table(content, spec, items));
    },
  );
  const last = summary.instructions - 1;
  const turners = summary.instructions > STRIDE && [
    button("Start", () => choose(0)),
    button("Earlier", () => choose(Math.max(chosenStep(path) - STRIDE, 0))),
    button("Later", () => choose(Math.min(chosenStep(path) + STRIDE, last))),
    button("End", () => choose(last)),
  ];
  const asText = () => calls.decode("instructions", { format: "text" });
  const save = actionButton("Text", () => download(asText(), `ipt-${calls.event}.txt`), "plain export");
  return [list, pager(turners, curlButton(asText), save)];
}
