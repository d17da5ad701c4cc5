import * as routes from "../../api/routes";
import type { Trace } from "../../api/types";
import { actionButton } from "../../ui/actions";
import { type Child, h } from "../../ui/dom";
import { bytes, count, duration } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { type Column, table } from "../../ui/table";
import { traceLink } from "../links";
import { kindName, recordedText, traceBadges } from "../trace_labels";

function deleteButton(trace: Trace, onChange: () => void): HTMLElement {
  const remove = async () => {
    if (!confirm(`Delete ${trace.name}? A file that it was imported from stays.`)) return;
    await routes.deleteTrace(trace.id).load().finally(onChange);
  };
  const element = actionButton("Delete", remove, "plain");
  element.setAttribute("aria-label", `Delete ${trace.name}`);
  return element;
}

function nameCell(trace: Trace): Child {
  const origin = [kindName(trace), recordedText(trace)].filter(Boolean).join(", ");
  return [h("a", { href: traceLink(trace) }, trace.name), traceBadges(trace), h("div", { class: "quiet" }, origin)];
}

function columns(onChange: () => void): Column<Trace>[] {
  const number = (
    title: string,
    value: (trace: Trace) => number,
    format: (value: number) => string,
  ): Column<Trace> => ({
    title,
    width: "7.5em",
    kind: "number",
    cell: (trace) => value(trace) > 0 && format(value(trace)),
    sort: value,
  });
  return [
    { title: "Name", cell: nameCell, sort: (trace) => trace.name },
    number("Length", (trace) => trace.duration_ns, duration),
    number("Events", (trace) => trace.events, count),
    number("On disk", (trace) => trace.bytes, bytes),
    {
      title: "Actions",
      width: "6em",
      kind: "number",
      cell: (trace) => trace.state !== "recording" && deleteButton(trace, onChange),
    },
  ];
}

export function traceTable(signal: AbortSignal, traces: Trace[], onChange: () => void): Child {
  return traces.length === 0
    ? placeholder("No traces yet", "Import a file, record, or start the service with `--demo` for a made-up trace.")
    : table(signal, { label: "Traces", columns: columns(onChange) }, traces);
}
