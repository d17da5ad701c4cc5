import type { Call } from "../../api/call";
import type { DecodeSummary, DecodeViews, Gap, Instruction, Packet } from "../../api/types";
import { facts } from "../../ui/blocks";
import { type Child, h } from "../../ui/dom";
import { count } from "../../ui/format";
import { badge, placeholder, prose } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { type Column, table } from "../../ui/table";

export const CURSOR_PARAM = "page";

const PAGE_SIZE = 500;

/** The call for one view of the selected event. */
export type Decode = <View extends keyof DecodeViews>(view: View) => Call<DecodeViews[View]>;

const ENTRY_NAMES = { start: "Start", resume: "Tracing resumed", interrupt: "Interrupt", gap: "After a gap" };

function reasonName({ reason }: Gap): string {
  return reason.replaceAll("_", " ");
}

function disassembly({ text, entry, index }: Instruction, gaps: readonly Gap[]): Child {
  const gap = entry === "gap" ? gaps.find(({ instruction }) => instruction === index) : undefined;
  if (gap) return [text, badge("warning", `${ENTRY_NAMES.gap}: ${gap.module ?? reasonName(gap)}`)];
  return [text, entry !== null && badge(entry === "gap" ? "warning" : "info", ENTRY_NAMES[entry])];
}

export function instructionList(signal: AbortSignal, decode: Decode, { gaps }: DecodeSummary): Child {
  const columns: Column<Instruction>[] = [
    { title: "#", width: "6em", kind: "number", cell: ({ index }) => count(index) },
    { title: "Address", width: "13em", kind: "code", cell: ({ frame }) => frame.address },
    { title: "Location", width: "16em", kind: "code", cell: ({ frame }) => frame.symbol },
    { title: "Instruction", kind: "code", cell: (instruction) => disassembly(instruction, gaps) },
  ];
  const rowClass = ({ entry }: Instruction) => (entry === null || entry === "start" ? null : "break");
  return paged(signal, {
    call: () => decode("instructions").with({ limit: PAGE_SIZE }),
    cursorParam: CURSOR_PARAM,
    draw: ({ items }, content) =>
      items.length === 0
        ? placeholder("No instructions were decoded", "Intel PT records only branches, so it needs the code that ran.")
        : table(content, { label: "Instructions", columns, rowClass }, items),
  });
}

const PACKET_COLUMNS: Column<Packet>[] = [
  { title: "Offset", width: "6em", kind: "number", cell: ({ offset }) => count(offset) },
  { title: "Packet", width: "8em", kind: "code", cell: ({ type }) => type },
  { title: "Value", width: "35%", kind: "code", cell: ({ value }) => value },
  { title: "Bytes", kind: "code", cell: ({ raw }) => raw.replace(/(..)(?=.)/g, "$1 ") },
];

export function packetList(signal: AbortSignal, decode: Decode): Child {
  return paged(signal, {
    call: () => decode("packets").with({ limit: PAGE_SIZE }),
    cursorParam: CURSOR_PARAM,
    draw: ({ items }, content) =>
      items.length === 0
        ? placeholder("No packets were found")
        : table(content, { label: "Packets", columns: PACKET_COLUMNS }, items),
  });
}

function gapReport(gap: Gap): Child {
  return [
    h("h3", {}, `Before instruction ${count(gap.instruction)}: ${reasonName(gap)}`),
    facts([
      ["Cause", gap.detail],
      ["Address", gap.address],
      ["Module", gap.module],
      ["Key", gap.key],
      ["Remedy", prose(gap.remedy)],
    ]),
  ];
}

export function gapList(_signal: AbortSignal, _decode: Decode, { gaps }: DecodeSummary): Child {
  if (gaps.length === 0) return placeholder("No gaps", "The whole of the recorded path was decoded.");
  return h("div", { class: "scroll details", tabindex: 0 }, gaps.map(gapReport));
}
