import { everyItem } from "../api/call";
import * as routes from "../api/routes";
import type { Trace } from "../api/types";
import { pane } from "../ui/blocks";
import { filePicker } from "../ui/controls";
import { curlButton } from "../ui/curl";
import { button, type Child, fill, h } from "../ui/dom";
import { bytes, count, duration } from "../ui/format";
import { placeholder, problemNote } from "../ui/notes";
import { Panel } from "../ui/regions";
import { type Column, table } from "../ui/table";
import type { Imports } from "./imports";
import { traceLink } from "./links";
import { kindName, recordedText, traceBadges } from "./trace_labels";

function columns(remove: (trace: Trace) => void): Column<Trace>[] {
  return [
    { title: "Name", cell: (trace) => [h("a", { href: traceLink(trace) }, trace.name), traceBadges(trace)] },
    { title: "Kind", width: "9em", cell: kindName },
    { title: "Recorded", width: "15em", cell: recordedText },
    { title: "Length", width: "7em", kind: "number", cell: ({ duration_ns: ns }) => ns > 0 && duration(ns) },
    { title: "Events", width: "8em", kind: "number", cell: (trace) => count(trace.events) },
    { title: "On disk", width: "7em", kind: "number", cell: (trace) => bytes(trace.bytes) },
    {
      title: "Actions",
      width: "7em",
      kind: "number",
      cell: (trace) =>
        trace.state !== "recording" && button("Delete", () => remove(trace), { "aria-label": `Delete ${trace.name}` }),
    },
  ];
}

function dropZone(imports: Imports): HTMLElement {
  return h(
    "div",
    { class: "drop-zone" },
    h("strong", {}, "Drop a file anywhere to import it"),
    h("p", {}, "An .etl file, a heap snapshot, or Intel PT as bytes or hex. Each may be in gzip or zip."),
    filePicker("Choose files…", (files) => imports.add(files), "primary"),
  );
}

export function tracesView(signal: AbortSignal, imports: Imports): Child {
  document.title = "Traces · etwlens";
  const outcome = h("div");
  const remove = (trace: Trace) => {
    if (!confirm(`Delete ${trace.name}? The file that it was imported from stays.`)) return;
    fill(outcome);
    routes
      .deleteTrace(trace.id)
      .load()
      .catch((failure: unknown) => fill(outcome, problemNote(failure)))
      .finally(() => list.reload());
  };
  const list = new Panel(
    signal,
    () => everyItem(routes.traces()),
    (traces, content) =>
      traces.length === 0
        ? placeholder("No traces yet", "Import a file, or start the service with `--demo` for a made-up trace.")
        : table(content, { label: "Traces", columns: columns(remove) }, traces),
  );
  imports.onImported(signal, () => list.reload());
  const heading = h("header", {}, h("h1", {}, "Traces"), curlButton(routes.traces));
  return h("div", { class: "home" }, pane("Traces", heading, outcome, list.element), dropZone(imports));
}
