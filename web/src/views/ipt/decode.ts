import * as routes from "../../api/routes";
import type { DecodeSummary, Trace } from "../../api/types";
import { linkWith, param } from "../../place";
import { figures, pane } from "../../ui/blocks";
import { liveLink, tabs } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { bytes, count, plural } from "../../ui/format";
import { note, warnings } from "../../ui/notes";
import { Panel, switcher } from "../../ui/regions";
import { codeForm } from "./code_form";
import { CURSOR_PARAM, type Decode, gapList, instructionList, packetList } from "./listings";

const LISTINGS = [
  { name: "instructions", title: "Instructions", draw: instructionList },
  { name: "packets", title: "Packets", draw: packetList },
  { name: "gaps", title: "Gaps", draw: gapList },
] as const;

const currentListing = () => LISTINGS.find(({ name }) => name === param("view")) ?? LISTINGS[0];
const listingLink = (view: string) => linkWith({ view, [CURSOR_PARAM]: null });

function totals({ instructions, gaps, returns, packets, ...summary }: DecodeSummary): HTMLElement {
  return figures([
    ["Instructions", count(instructions)],
    ["Gaps", count(gaps.length)],
    ["Returns", `${count(returns.checked)} matched, ${count(returns.failed)} failed`],
    ["Packets", count(Object.values(packets).reduce((sum, each) => sum + each, 0))],
    ["Recorded", bytes(summary.bytes)],
    ["Before the first PSB", bytes(summary.skipped_bytes)],
  ]);
}

function gapNote(signal: AbortSignal, { gaps }: DecodeSummary): Child {
  const [first] = gaps;
  if (!first) return null;
  const link = liveLink(signal, plural(gaps.length, "gap"), () => listingLink("gaps"));
  const remedy = first.reason === "missing_module" && " Supply it with Add code, below.";
  return note("warning", link, gaps.length > 1 ? ". The first: " : ". ", first.detail, remedy);
}

function drawDecode(signal: AbortSignal, decode: Decode, summary: DecodeSummary): Child {
  const links = LISTINGS.map((listing) => ({
    title: listing.title,
    link: () => listingLink(listing.name),
    isCurrent: () => listing === currentListing(),
  }));
  const curl = curlButton(() => decode("summary"));
  return [
    h("header", {}, totals(summary), curl),
    warnings(summary.warnings),
    gapNote(signal, summary),
    tabs(signal, "Views of the path", links),
    switcher(signal, currentListing, (listing, content) => listing.draw(content, decode, summary)),
  ];
}

export function decodePane(signal: AbortSignal, trace: Trace, eventId: string): HTMLElement {
  const decode: Decode = (view) => routes.decode(trace.id, eventId, view, { image: param("image") });
  const result = new Panel(
    signal,
    () => decode("summary"),
    (summary, content) => drawDecode(content, decode, summary),
  );
  const form = codeForm(signal, () => result.reload());
  return pane("Decoded path", result.element, form);
}
