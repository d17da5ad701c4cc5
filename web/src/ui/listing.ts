import type { Call } from "../api/call";
import type { Analysis, Page } from "../api/types";
import type { ExportFormat } from "./actions";
import { type Child, h } from "./dom";
import { caveats, notRecorded, placeholder } from "./notes";
import { paged } from "./paging";
import { switcher } from "./regions";
import { localSort, remoteSort } from "./sorting";
import { type Column, table, type TableSpec } from "./table";

const PAGE_SIZE = 100;

export interface ListingSpec<Row, Reply> extends Omit<TableSpec<Row>, "columns"> {
  /** Without `limit`, `cursor` and `sort`. */
  call: () => Call<Reply & Page<Row>>;
  /** A function gets the reply, for bars that are shares of a total. */
  columns: readonly Column<Row>[] | ((reply: Reply & Page<Row>, signal: AbortSignal) => readonly Column<Row>[]);
  /** The values of the API's `sort`, if `columns` is a function. */
  sorts?: readonly string[];
  /** What is missing, and what to do about it. */
  empty: readonly [what: string, advice?: string];
  above?: (reply: Reply & Page<Row>, signal: AbortSignal) => Child;
  /** CSV and JSON Lines unless given. */
  exports?: readonly ExportFormat[];
}

/** A list of the API as a table: paged, sorted, exported, following a recording, and with every state of a reply. */
export function listing<Row, Reply extends Analysis = Analysis>(signal: AbortSignal, spec: ListingSpec<Row, Reply>) {
  const name = spec.label.toLowerCase().replace(/\W+/g, "_");
  const sortParam = spec.sortParam ?? "sort";
  const knownSorts = (spec.sorts ?? []).map((sort) => ({ title: "", cell: () => null, sort }));
  const sortable = { ...spec, sortParam, columns: typeof spec.columns === "function" ? knownSorts : spec.columns };
  const draw = (reply: Reply & Page<Row>, content: AbortSignal): Child => {
    if (reply.not_recorded) return notRecorded(reply.not_recorded);
    const shown = {
      ...spec,
      columns: typeof spec.columns === "function" ? spec.columns(reply, content) : spec.columns,
    };
    const isPartlySorted = () => reply.next !== null && localSort(shown) !== null;
    const remark = h("p", { class: "remark" }, "Only this page is sorted. An export holds every row.");
    return [
      caveats(reply),
      spec.above?.(reply, content),
      reply.items.length === 0 ? placeholder(...spec.empty) : table(content, shown, reply.items),
      switcher(content, isPartlySorted, (isPartial) => isPartial && remark),
    ];
  };
  return paged(signal, {
    call: () => spec.call().with({ limit: PAGE_SIZE, sort: remoteSort(sortable) ?? spec.usualSort ?? null }),
    cursorParam: `${name}_page`,
    isLive: () => true,
    exports: spec.exports ?? ["csv", "jsonl"],
    draw,
  });
}
