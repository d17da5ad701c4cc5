import * as routes from "../../api/routes";
import type { Finding, OpenTrace, Overview } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { type Range, range, rangeOf, roundedRange } from "../../range";
import { paneWithTools } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { button, type Child, h } from "../../ui/dom";
import { decimalsFor, NANOS_PER_SECOND, seconds } from "../../ui/format";
import { badge, note, placeholder, prose, type Tone } from "../../ui/notes";
import { Panel, switcher } from "../../ui/regions";
import { evidenceLink, viewOf } from "../evidence";

const SHOWN_AT_FIRST = 6;
const SEVERITIES: Record<Finding["severity"], [Tone, string]> = {
  fault: ["error", "Fault"],
  warning: ["warning", "Warning"],
  note: ["info", "Note"],
};

/** The route's own range if it has one. Otherwise the finding's, with some time around it to compare with. */
function rangeToShow({ route, from, to }: Finding): Partial<Range> {
  if (from === null || to === null || !viewOf(route)?.lanes) return {};
  if (route.includes(`from=${from}ns`) && route.includes(`to=${to}ns`)) return rangeOf(from, to);
  if (/[?&](from|to|at|snapshots)=/.test(route) || to - from <= 1) return {};
  const margin = (to - from) / 2;
  return roundedRange(from - margin, to + margin);
}

function when({ from, to }: Finding): Child {
  if (from === null) return null;
  const length = (to ?? from) - from;
  if (to === null || length < NANOS_PER_SECOND) return `${seconds(from, 3)} s`;
  const decimals = decimalsFor(length / 10);
  return `${seconds(from, decimals)}–${seconds(to, decimals)} s`;
}

function findingLine(trace: OpenTrace, finding: Finding): HTMLElement {
  const href = evidenceLink(trace, finding.route, rangeToShow(finding));
  const content = [
    badge(...SEVERITIES[finding.severity]),
    h("span", { class: "text" }, prose(finding.text)),
    h("span", { class: "quiet" }, when(finding)),
    href !== null && h("span", { class: "lead" }, `${viewOf(finding.route)?.title ?? ""} ›`),
  ];
  return h("li", {}, href === null ? h("div", {}, content) : h("a", { href }, content));
}

function findingList(signal: AbortSignal, trace: OpenTrace, { findings, questions }: Overview): Child {
  const failures = questions.map(
    ({ question, problem }) => problem !== null && note("warning", `${question} ${problem}`),
  );
  if (findings.length === 0) {
    return [
      failures,
      placeholder("Nothing stands out", "Drag across the timeline to look closer, or ask a question below."),
    ];
  }
  const draw = (showsAll: boolean) => {
    const shown = showsAll ? findings : findings.slice(0, SHOWN_AT_FIRST);
    const lines = shown.map((finding) => findingLine(trace, finding));
    const showAll = () => go(linkWith({ findings: "all" }), "replace");
    const more = button(`Show ${findings.length - shown.length} more`, showAll, { class: "plain" });
    return [h("ul", { class: "findings" }, lines), shown.length < findings.length && more];
  };
  return [switcher(signal, () => param("findings") === "all", draw), failures];
}

export function findingsPane(signal: AbortSignal, trace: OpenTrace): HTMLElement {
  const call = () => routes.overview(trace.id, range());
  const list = new Panel(signal, call, (overview, content) => findingList(content, trace, overview));
  return paneWithTools("Findings", curlButton(call), list.keepLive().element);
}
