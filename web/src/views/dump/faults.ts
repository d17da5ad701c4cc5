import { linkTo, params } from "../../place";
import { mainPane } from "../../ui/blocks";
import { filterChips } from "../../ui/choices";
import { amount, text } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { count, dateTime } from "../../ui/format";
import { listing } from "../../ui/listing";
import type { Column } from "../../ui/table";
import type { ServicePage } from "../view";
import { type FaultGroup, faults } from "./api";

function dumpLinks({ dumps }: FaultGroup): Child {
  return dumps.map(({ trace, name }, index) => [
    index > 0 && ", ",
    h("a", { href: linkTo(["traces", trace, "dump"]) }, name),
  ]);
}

const COLUMNS: Column<FaultGroup>[] = [
  amount({ title: "Dumps", value: (row) => row.count, format: count }),
  text("Fault", ({ dumps: [newest] }) => newest?.code_name ?? newest?.code ?? null, { kind: "code", width: "17em" }),
  text("Where", ({ signature }) => signature.text, { kind: "code" }),
  text("Last seen", ({ last_time: time }) => time && dateTime(time), { width: "14.5em" }),
  { title: "Newest first", width: "20%", cell: dumpLinks },
];

function drawFaults(signal: AbortSignal): Child {
  const list = listing<FaultGroup>(signal, {
    label: "Faults",
    call: () => faults(params("signature")),
    columns: COLUMNS,
    empty: ["No stored dump has a fault", "Import crash dumps, and those with the same cause are grouped here."],
  });
  const heading = h("header", {}, h("h2", {}, "Dumps by their fault"), filterChips(signal, { signature: "Signature" }));
  return mainPane("Faults", heading, list);
}

export const FAULTS_PAGE: ServicePage = { name: "faults", title: "Faults", draw: drawFaults };
