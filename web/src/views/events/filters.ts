import { everyItem, type Query } from "../../api/call";
import * as routes from "../../api/routes";
import type { EventType, Trace } from "../../api/types";
import { compareNames } from "../../lists";
import { go, linkWith, param, params } from "../../place";
import { range } from "../../range";
import { type Binding, bindParam, labelled, option, select, textInput } from "../../ui/controls";
import { button, type Child, h } from "../../ui/dom";
import { count } from "../../ui/format";
import { processSelect } from "../../ui/process_select";
import { panel } from "../../ui/regions";
import { viewLink } from "../links";
import type { Order } from "./event_rows";

/** The filters that the timeline shares with the list. The URL names them as the API does. */
export function eventFilters(): Query {
  return { ...range(), ...params("process_id", "pid", "tid", "cpu", "provider", "name") };
}

// An option's value is "PROVIDER/NAME". The name may be empty, or hold slashes of its own.
const TYPE_BINDING: Binding = {
  get: () => ((param("provider") ?? param("name")) === null ? "" : `${param("provider") ?? ""}/${param("name") ?? ""}`),
  set(value) {
    const [provider = "", ...name] = value.split("/");
    go(linkWith({ provider, name: name.join("/") }));
  },
};

function typeSelect(types: EventType[], signal: AbortSignal): Child {
  const groups = new Map<string, HTMLOptGroupElement>();
  for (const type of types.sort((a, b) => compareNames(a.name, b.name))) {
    const label = type.provider_name ?? type.provider;
    const group = groups.get(type.provider) ?? h("optgroup", { label }, option(`${type.provider}/`, `All of ${label}`));
    group.append(option(`${type.provider}/${type.name}`, `${type.name} (${count(type.count)})`));
    groups.set(type.provider, group);
  }
  const sorted = [...groups.values()].sort((a, b) => compareNames(a.label, b.label));
  return labelled("Event type", select(signal, [option("", "All types"), sorted], TYPE_BINDING));
}

export function filterBar(signal: AbortSignal, trace: Trace, usualOrder: Order): HTMLElement {
  const number = (label: string, name: string) =>
    labelled(label, textInput(signal, "text", "Any", bindParam(name)), "tiny");
  const orders = Object.entries({ asc: "Oldest first", desc: "Newest first" }).map(([order, title]) =>
    option(order === usualOrder ? "" : order, title),
  );
  return h(
    "div",
    { class: "toolbar", role: "search", "aria-label": "Filters" },
    processSelect(signal, trace),
    panel(signal, () => everyItem(routes.eventTypes(trace.id)), typeSelect),
    number("PID", "pid"),
    number("Thread", "tid"),
    number("CPU", "cpu"),
    labelled("Text", textInput(signal, "search", "In names and values", bindParam("search")), "wide"),
    labelled("Order", select(signal, orders, bindParam("order"))),
    button("Clear", () => go(viewLink(trace, "events"))),
  );
}
