// Findings and questions name a route of the API. These lead to the view that shows it.

import type { OpenTrace } from "../api/types";
import type { Params } from "../place";
import { viewLink } from "./links";
import type { View } from "./view";
import { VIEWS } from "./view_list";

function parseRoute(route: string): { path: string; query: Params } {
  const [path = "", query] = route.replace(/^(\/traces\/[^/]+)?\//, "").split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function viewOf(route: string): View | undefined {
  const [subject = ""] = parseRoute(route).path.split("/");
  return VIEWS.find(({ name, routes }) => (routes ?? [name]).includes(subject));
}

export function hasTab(trace: OpenTrace, view: View): boolean {
  if (!view.routes || view.isOffered?.(trace)) return true;
  return trace.questions.some(({ answerable, route }) => answerable && viewOf(route) === view);
}

export function evidenceLink(trace: OpenTrace, route: string, extra: Params = {}): string | null {
  const view = viewOf(route);
  if (!view) return null;
  const { path, query } = parseRoute(route);
  return viewLink(trace, view.name, { ...query, ...view.paramsFor?.(path, query), ...extra });
}
