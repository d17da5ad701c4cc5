import type { OpenTrace } from "../../api/types";
import { param, type Params } from "../../place";
import { sectionLink } from "../../ui/sections";
import { CODE_PARAMS, type PathCalls, type Summary } from "./api";

/** The parameters that outlast a change of section. */
export const SHARED_PARAMS = ["event", "through", "process_id", "events_page", "good", ...CODE_PARAMS];

/** The parameters that mean something in one path only, cleared. */
export const NEW_PATH = { step: null, node: null, difference: null };

/** The chosen event, decoded. */
export interface Path {
  trace: OpenTrace;
  calls: PathCalls;
  summary: Summary;
  /** Decodes it again, after an upload. */
  reload: () => void;
}

/** The index of the chosen instruction. The last, which is next to the trigger, unless the URL has one. */
export function chosenStep({ summary }: Path): number {
  const last = Math.max(summary.instructions - 1, 0);
  const step = Number(param("step") ?? last);
  return Number.isInteger(step) ? Math.max(Math.min(step, last), 0) : last;
}

export function iptLink(section: string, params: Params = {}): string {
  return sectionLink(section, SHARED_PARAMS, params);
}
