import * as routes from "../../api/routes";
import type { Page, Trace } from "../../api/types";
import { upload } from "../../api/upload";
import { actionButton } from "../../ui/actions";
import { figures, mainPane } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { text } from "../../ui/columns";
import { type Child, fill, h } from "../../ui/dom";
import { dropTarget } from "../../ui/drop_target";
import { count, words } from "../../ui/format";
import { Lifetime } from "../../ui/lifetime";
import { listing } from "../../ui/listing";
import { badge, badges, note, prose } from "../../ui/notes";
import type { Column } from "../../ui/table";
import type { View } from "../view";
import { fetchSymbols, type ModuleSymbols, type SymbolFile, symbols, type Totals } from "./api";

const MAX_REMEDIES = 3;
const NAMES = { pdb: "Functions", exports: "Exports", none: "Offsets" };
const MISSING = new Choice("missing", "Show", { pdb: "Without a PDB", image: "Without an image", none: "All modules" });

const wanted = (row: ModuleSymbols) => (MISSING.value === "image" ? row.image : row.pdb);

function stateColumn(title: string, file: (row: ModuleSymbols) => SymbolFile): Column<ModuleSymbols> {
  const cell = (row: ModuleSymbols) => {
    const { state } = file(row);
    return badges(badge(state === "found" ? "good" : state.includes("fetch") ? "info" : "warning", words(state)));
  };
  return text(title, (row) => file(row).state, { width: "8.5em", cell });
}

const COLUMNS: Column<ModuleSymbols>[] = [
  text("Module", (row) => row.module, { kind: "code", width: "17em" }),
  text("Frames show", (row) => NAMES[row.names], { width: "9.5em" }),
  stateColumn("PDB", (row) => row.pdb),
  stateColumn("Image", (row) => row.image),
  { title: "Why", kind: "quiet", cell: (row) => wanted(row).detail },
];

function totals(reply: Totals & Page<ModuleSymbols>): Child {
  const remedies = new Set(reply.items.flatMap((row) => wanted(row).remedy ?? []));
  return [
    figures([
      ["Modules", count(reply.modules)],
      ["With a PDB", count(reply.with_pdb)],
      ["With an image", count(reply.with_image)],
      ["Build unknown", count(reply.without_key)],
    ]),
    [...remedies].slice(0, MAX_REMEDIES).map((remedy) => note("info", prose(remedy))),
  ];
}

function drawSymbols(signal: AbortSignal, trace: Trace): Child {
  const list = h("div", { class: "region" });
  const content = new Lifetime(signal);
  const reload = () => {
    const call = () => symbols(trace.id, { missing: MISSING.value === "none" ? null : MISSING.value });
    const spec = { label: "Modules", call, columns: COLUMNS, above: totals, empty: ["No module lacks it"] as const };
    if (!signal.aborted) fill(list, listing<ModuleSymbols, Totals>(content.renew(), spec));
  };
  const take = async (files: File[]) => {
    try {
      // The files serve every trace, so leaving the view does not stop them.
      const unending = new AbortController().signal;
      for (const file of files) await upload(routes.addArtifact({ name: file.name }), file, unending);
    } finally {
      reload();
    }
  };
  const fetchAll = () => fetchSymbols(trace.id).load().then(reload);
  reload();
  return mainPane(
    "Symbols",
    h("header", {}, MISSING.segments(signal), actionButton("Search the symbol path", fetchAll)),
    dropTarget(signal, { prompt: "Drop PDBs and images here. They serve every trace.", pick: "Add files…", take }),
    list,
  );
}

export const SYMBOLS_VIEW: View = { name: "symbols", title: "Symbols", draw: drawSymbols };
