import type { Trace } from "../../api/types";
import { bindParam, labelled, option, select } from "../../ui/controls";

export function processorSelect(signal: AbortSignal, { machine }: Trace): HTMLElement {
  const options = Array.from({ length: machine.cpus ?? 0 }, (_, cpu) => option(cpu, String(cpu)));
  return labelled("Processor", select(signal, [option("", "All"), options], bindParam("cpu")));
}
