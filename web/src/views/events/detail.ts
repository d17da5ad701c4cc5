import * as routes from "../../api/routes";
import type { EventDetail, Trace } from "../../api/types";
import { go, linkWith, param, type Params } from "../../place";
import { facts, pane } from "../../ui/blocks";
import { liveLink } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { button, type Child, h } from "../../ui/dom";
import { bytes, processName, seconds } from "../../ui/format";
import { stack } from "../../ui/frames";
import { note } from "../../ui/notes";
import { panel, switcher } from "../../ui/regions";
import { manifestNote } from "./manifest_note";
import { fieldTexts } from "./values";

const LEVELS = [null, "Critical", "Error", "Warning", "Information", "Verbose"];

function part(title: string, ...content: Child[]): Child {
  return [h("h3", {}, title), content];
}

function narrowing(signal: AbortSignal, text: string | number, filter: Params): HTMLElement {
  const link = liveLink(signal, text, () => linkWith(filter));
  link.title = "Show only these events";
  return link;
}

function origin(signal: AbortSignal, event: EventDetail): HTMLElement {
  const { process_id, tid, provider, header } = event;
  return facts([
    ["Time", `${seconds(event.ts)} s`],
    ["UTC", event.time],
    ["Process", process_id === null ? processName(event) : narrowing(signal, processName(event), { process_id })],
    ["Thread", tid === null ? null : narrowing(signal, tid, { tid })],
    ["CPU", event.cpu],
    ["Provider", narrowing(signal, event.provider_name ?? provider, { provider, name: null })],
    ["GUID", event.provider_name === null ? null : provider],
    ["Type", `id ${header.id}, opcode ${event.opcode}, version ${header.version}`],
    ["Level", event.level < LEVELS.length ? LEVELS[event.level] : event.level],
    ["Keywords", header.keyword === "0x0" ? null : header.keyword],
    ["Activity", header.activity],
    ["Payload", bytes(header.payload_bytes)],
    ...fieldTexts({ fields: event.extended }),
  ]);
}

function description(signal: AbortSignal, event: EventDetail): HTMLElement {
  const fields = fieldTexts(event);
  return h(
    "div",
    { class: "scroll details", tabindex: 0 },
    event.problem !== undefined && manifestNote(signal, event.problem),
    event.message !== undefined && part("Message", h("p", { class: "message" }, event.message)),
    fields.length > 0 && part("Fields", facts(fields)),
    event.stack !== null &&
      part(
        "Stack",
        event.stack_complete === false && note("warning", "The trace lacks a part of this stack."),
        stack(event.stack),
      ),
    part("Record", origin(signal, event)),
  );
}

/** The selected event, or nothing while there is none. */
export function eventDetail(signal: AbortSignal, trace: Trace): HTMLElement {
  const call = () => routes.event(trace.id, param("event") ?? "");
  const draw = (event: EventDetail, content: AbortSignal) => {
    const title = h("h2", {}, narrowing(content, event.name, { provider: event.provider, name: event.name }));
    const close = button("Close", () => go(linkWith({ event: null }), "replace"));
    return [h("header", {}, title, curlButton(call), close), description(content, event)];
  };
  return switcher(
    signal,
    () => param("event") !== null,
    (isOpen, content) => isOpen && pane("Selected event", panel(content, call, draw)),
  );
}
