import type { Analysis, Trace } from "../../api/types";
import { params } from "../../place";
import { range } from "../../range";
import { toolbar } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { amount, text } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { count } from "../../ui/format";
import { frameName, sourceLine } from "../../ui/frames";
import { listing } from "../../ui/listing";
import type { Column } from "../../ui/table";
import { iptTotals, type Searched, type Total } from "./api";
import { iptLink } from "./path";

const GROUP = new Choice("group", "Count", { function: "Functions", branch: "Branches" });

function columns({ decoded }: Searched): Column<Total>[] {
  const first = ({ first_event_id: event }: Total) => h("a", { href: iptLink("path", { event }) }, event);
  return [
    text(GROUP.value === "function" ? "Function" : "Branch", ({ frame }) => frameName(frame), { kind: "code" }),
    GROUP.value === "function"
      ? amount({ title: "Instructions", value: (row) => row.instructions, format: count })
      : text("Went to", ({ to }) => to && frameName(to), { kind: "code" }),
    text("Source", ({ frame }) => sourceLine(frame), { kind: "quiet", width: "10em" }),
    amount({ title: "Runs", value: (row) => row.runs, format: count }),
    amount({ title: "In paths", value: (row) => row.events, format: count, whole: decoded?.events }),
    { title: "First event", width: "8em", kind: "number", cell: first },
  ];
}

/** What ran in all the paths of the range. The rarest comes first, as that is where a failure shows. */
export function rareCode(signal: AbortSignal, trace: Trace): Child {
  return [
    toolbar(GROUP.segments(signal), h("span", { class: "quiet" }, "Over all paths in the range, the rarest first.")),
    listing<Total, Searched & Analysis>(signal, {
      label: "Totals",
      call: () => iptTotals(trace.id, { ...range(), ...params("process_id"), group: GROUP.value }),
      columns,
      usualSort: "rarest",
      empty: ["No code was decoded", "The trust report names the images that are missing."],
    }),
  ];
}
