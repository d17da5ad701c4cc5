import { everyItem } from "../api/call";
import * as routes from "../api/routes";
import type { Process, Trace } from "../api/types";
import { compareNames } from "../lists";
import { bindParam, labelled, option, select } from "./controls";
import { processName } from "./format";
import { panel } from "./regions";

export function processOptions(processes: readonly Process[], value: "pid" | "process_id"): HTMLOptionElement[] {
  return processes
    .map((one) => option(one[value], processName({ pid: one.pid, process: one.name })))
    .sort((a, b) => compareNames(a.text, b.text));
}

/** Sets `process_id`, which names one lifetime of a pid. */
export function processSelect(signal: AbortSignal, trace: Trace, binding = bindParam("process_id")): HTMLElement {
  const draw = (processes: Process[], content: AbortSignal) => {
    const options = [option("", "All processes"), processOptions(processes, "process_id")];
    return labelled("Process", select(content, options, binding));
  };
  return panel(signal, () => everyItem(routes.processes(trace.id)), draw);
}
