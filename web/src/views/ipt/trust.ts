// How far a decoded path can be believed.

import { download } from "../../api/download";
import { groupBy, sum } from "../../lists";
import { actionButton } from "../../ui/actions";
import { facts, figures, pager } from "../../ui/blocks";
import { liveLink } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { bytes, count, plural, words } from "../../ui/format";
import { badge, badges, prose, warnings } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import type { Gap, PathModule, Summary } from "./api";
import { anyCodeTarget, gapTarget } from "./code";
import { iptLink, type Path } from "./path";

const IMPORT_OPTIMIZATION = { on: "On", off: "Off", either: "Either way fits" };
const CODE_SOURCES = { image: "Image", dump: "Dump", missing: "Missing" };

const MODULE_COLUMNS: Column<PathModule>[] = [
  { title: "Module", kind: "code", cell: ({ name }) => name },
  { title: "Base", kind: "code", cell: ({ base }) => base },
  { title: "Key", kind: "code", cell: ({ key }) => key },
  {
    title: "Code from",
    cell: ({ code }) => badges(badge(code === "missing" ? "warning" : "good", CODE_SOURCES[code])),
  },
];

/** The report in one line, which leads to the rest. */
export function trustLine(signal: AbortSignal, { gaps, warnings, instructions, returns }: Summary): Child {
  const doubts = [
    gaps.length > 0 && plural(gaps.length, "gap"),
    warnings.length > 0 && plural(warnings.length, "warning"),
  ];
  const doubt = doubts.filter(Boolean).join(", ");
  const verdict = doubt === "" ? badge("good", "Whole path") : badge("warning", doubt);
  const evidence = `${plural(instructions, "instruction")} · ${plural(returns.checked, "return")} matched`;
  return [
    h("span", { class: "quiet" }, evidence, returns.failed > 0 && `, ${count(returns.failed)} failed`),
    liveLink(signal, verdict, () => iptLink("trust")),
  ];
}

function gapReport(signal: AbortSignal, path: Path, [gap, ...alike]: readonly Gap[]): Child {
  if (!gap) return null;
  const place = liveLink(signal, `Before instruction ${count(gap.instruction)}`, () =>
    iptLink("path", { step: gap.instruction }),
  );
  return [
    h("h3", {}, place, `: ${words(gap.reason)}`, alike.length > 0 && `, and ${count(alike.length)} more like it`),
    facts([
      ["Cause", gap.detail],
      ["Address", gap.address],
      ["Module", gap.module],
      ["Key", gap.key],
      ["Remedy", prose(gap.remedy)],
    ]),
    gapTarget(signal, path, gap),
  ];
}

function gapList(signal: AbortSignal, path: Path): Child {
  const { gaps } = path.summary;
  if (gaps.length === 0) return [h("h3", {}, "No gaps"), h("p", {}, "The whole of the recorded path was decoded.")];
  const kinds = groupBy(gaps, ({ reason, module }) => `${reason} ${module ?? ""}`);
  return [...kinds.values()].map((alike) => gapReport(signal, path, alike));
}

export function trustReport(signal: AbortSignal, path: Path): Child {
  const { summary, calls } = path;
  const modules = panel(
    signal,
    () => calls.modules(),
    ({ items }, content) =>
      items.length > 0 && [
        h("h3", {}, "Modules on the path"),
        table(content, { label: "Modules on the path", columns: MODULE_COLUMNS }, items),
      ],
  );
  const isCodeAskedFor = summary.gaps.some(({ reason, key }) => reason === "missing_module" && key === null);
  const other = !isCodeAskedFor && [h("h3", {}, "Other code"), anyCodeTarget(signal, path)];
  return [
    figures([
      ["Instructions", count(summary.instructions)],
      ["Gaps", count(summary.gaps.length)],
      ["Returns", `${count(summary.returns.checked)} matched, ${count(summary.returns.failed)} failed`],
      ["Packets", count(sum(Object.values(summary.packets)))],
      ["Recorded", bytes(summary.bytes)],
      ["Before the first PSB", bytes(summary.skipped_bytes)],
      ["Optimized imports", IMPORT_OPTIMIZATION[summary.import_optimization]],
    ]),
    h("div", { class: "scroll details" }, warnings(summary.warnings), gapList(signal, path), modules, other),
    pager(
      curlButton(() => calls.decode("summary")),
      actionButton("Code-only dump", () => download(calls.codeDump()), "plain export"),
    ),
  ];
}
