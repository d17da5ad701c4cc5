import { everyItem } from "../api/call";
import * as routes from "../api/routes";
import type { Process, Trace } from "../api/types";
import { bindParam, labelled, option, select } from "./controls";
import { processName } from "./format";
import { panel } from "./regions";

/** Sets `process_id`, which names one lifetime of a pid. */
export function processSelect(signal: AbortSignal, trace: Trace, binding = bindParam("process_id")): HTMLElement {
  const draw = (processes: Process[], content: AbortSignal) => {
    const options = processes
      .map(({ pid, process_id: id, name }) => option(id, processName({ pid, process: name })))
      .sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
    return labelled("Process", select(content, [option("", "All processes"), options], binding));
  };
  return panel(signal, () => everyItem(routes.processes(trace.id)), draw);
}
