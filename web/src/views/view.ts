import type { OpenTrace } from "../api/types";
import type { Params } from "../place";
import type { Child } from "../ui/dom";

export type LaneName = "events" | "cpu" | "idle" | "interrupts" | "network" | "disk" | "ipt" | "snapshots" | "loss";

/** One tab of a trace. */
export interface View {
  /** In the URL, and the class of the view's element. */
  name: string;
  title: string;
  /**
   * The first segments of the routes that it shows, such as "cpu". It has a tab if the trace can answer a question
   * there, and the findings there lead to it. Without any, it always has a tab.
   */
  routes?: readonly string[];
  /** Gives it a tab also where no question does. */
  isOffered?: (trace: OpenTrace) => boolean;
  /** The lanes of the timeline above it, perhaps none. Without this the view ignores the range, and hides its controls. */
  lanes?: readonly LaneName[];
  /** The parameters that show a route such as "cpu/waits". They join those of the route's own query. */
  paramsFor?: (route: string, query: Params) => Params;
  draw: (signal: AbortSignal, trace: OpenTrace) => Child;
}

/** A page about the whole service, at #/NAME, with a link in the top bar. */
export interface ServicePage {
  name: string;
  title: string;
  draw: (signal: AbortSignal) => Child;
}
