import type { Child } from "../../ui/dom";
import { count } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { type Column, table } from "../../ui/table";
import type { Packet } from "./api";
import type { Path } from "./path";

const PACKETS_IN_PAGE = 500;

const PACKET_COLUMNS: Column<Packet>[] = [
  { title: "Offset", width: "5.5em", kind: "number", cell: ({ offset }) => count(offset) },
  { title: "Packet", width: "7em", kind: "code", cell: ({ type }) => type },
  { title: "Value", width: "38%", kind: "code", cell: ({ value }) => value },
  { title: "Bytes", kind: "code", cell: ({ raw }) => raw.replace(/(..)(?=.)/g, "$1 ") },
];

export function packetList(signal: AbortSignal, { calls }: Path): Child {
  return paged(signal, {
    call: () => calls.decode("packets", { limit: PACKETS_IN_PAGE }),
    cursorParam: "packets_page",
    draw: ({ items }, content) =>
      items.length === 0
        ? placeholder("No packets were found")
        : table(content, { label: "Packets", columns: PACKET_COLUMNS }, items),
  });
}
