import { everyItem, type Query } from "../../api/call";
import * as routes from "../../api/routes";
import type { EventType, Process, Trace } from "../../api/types";
import { go, linkWith, param, type Params } from "../../place";
import { type Binding, labelled, option, select, textInput } from "../../ui/controls";
import { button, type Child, h } from "../../ui/dom";
import { count, processName } from "../../ui/format";
import { panel } from "../../ui/regions";
import { traceLink } from "../links";

export const CURSOR_PARAM = "page";

/** The filters that the timeline shares with the list. The URL names them as the API does. */
export function sharedFilters(): Query {
  const names = ["process_id", "tid", "provider", "name", "from", "to"];
  return Object.fromEntries(names.map((name) => [name, param(name)]));
}

export function filterLink(changes: Params): string {
  return linkWith({ ...changes, [CURSOR_PARAM]: null });
}

function bindingOf(name: string, complete = (value: string) => value): Binding {
  return { get: () => param(name) ?? "", set: (value) => go(filterLink({ [name]: complete(value) })) };
}

// The time column is in seconds, so that is what a bare number means.
function withTimeUnit(value: string): string {
  return /^-?\d+(\.\d+)?$/.test(value) ? `${value}s` : value;
}

function processSelect(processes: Process[], signal: AbortSignal): Child {
  const options = processes
    .map(({ pid, process_id: id, name }) => option(id, processName({ pid, process: name })))
    .sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
  return labelled("Process", select(signal, [option("", "All processes"), options], bindingOf("process_id")));
}

// An option's value is "PROVIDER/NAME". The name may be empty, or hold slashes of its own.
const TYPE_BINDING: Binding = {
  get: () => ((param("provider") ?? param("name")) === null ? "" : `${param("provider") ?? ""}/${param("name") ?? ""}`),
  set(value) {
    const [provider = "", ...name] = value.split("/");
    go(filterLink({ provider, name: name.join("/") }));
  },
};

function typeSelect(types: EventType[], signal: AbortSignal): Child {
  const groups = new Map<string, HTMLOptGroupElement>();
  for (const type of types.sort((a, b) => a.name.localeCompare(b.name))) {
    const label = type.provider_name ?? type.provider;
    const group = groups.get(type.provider) ?? h("optgroup", { label }, option(`${type.provider}/`, `All of ${label}`));
    group.append(option(`${type.provider}/${type.name}`, `${type.name} (${count(type.count)})`));
    groups.set(type.provider, group);
  }
  const sorted = [...groups.values()].sort((a, b) => a.label.localeCompare(b.label));
  return labelled("Event type", select(signal, [option("", "All types"), sorted], TYPE_BINDING));
}

export function filterBar(signal: AbortSignal, trace: Trace, usualOrder: "asc" | "desc"): HTMLElement {
  const time = (label: string, name: string, hint: string) =>
    labelled(label, textInput(signal, "text", hint, bindingOf(name, withTimeUnit)), "narrow");
  const orders = Object.entries({ asc: "Oldest first", desc: "Newest first" }).map(([order, title]) =>
    option(order === usualOrder ? "" : order, title),
  );
  return h(
    "div",
    { class: "toolbar", role: "search", "aria-label": "Filters" },
    panel(signal, () => everyItem(routes.processes(trace.id)), processSelect),
    panel(signal, () => everyItem(routes.eventTypes(trace.id)), typeSelect),
    labelled("Thread", textInput(signal, "text", "Any", bindingOf("tid")), "narrow"),
    time("From", "from", "Start, or 1.5s"),
    time("To", "to", "End, or -2s"),
    labelled("Text", textInput(signal, "search", "In names and values", bindingOf("search")), "wide"),
    labelled("Order", select(signal, orders, bindingOf("order"))),
    button("Clear", () => go(traceLink(trace, "events"))),
  );
}
