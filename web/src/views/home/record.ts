import { together } from "../../api/call";
import * as service from "../../api/service";
import type { Preset, Session, SourceStatus, Status } from "../../api/service";
import type { Trace } from "../../api/types";
import { actionButton } from "../../ui/actions";
import { labelled, optionsOf } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { duration, plural } from "../../ui/format";
import { badge, note, prose, warnings } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { traceLink } from "../links";

const DURATIONS = { "30s": "30 seconds", "2m": "2 minutes", "10m": "10 minutes", "": "Until stopped" };
const FIRST_PRESET = "cpu";
const MAX_NAMED_SOURCES = 4;

function sessionLine(session: Session, trace: Trace | undefined, onChange: () => void): HTMLElement {
  const name = trace?.name ?? session.id;
  const stop = actionButton("Stop", async () => {
    if (session.always_on && !confirm("Stop the always-on session? It starts again only with the service.")) return;
    await service.stopSession(session.id).load().finally(onChange);
  });
  stop.setAttribute("aria-label", `Stop ${name}`);
  const limit = session.duration_ns === null ? "" : ` of ${duration(session.duration_ns)}`;
  const progress = trace && `${duration(trace.duration_ns)}${limit}, ${plural(trace.events, "event")}`;
  const about = h(
    "div",
    {},
    trace ? h("a", { href: traceLink(trace) }, name) : name,
    session.always_on && badge("info", "Always on"),
    session.state === "restarting" && badge("warning", "Restarting"),
    h("p", { class: "quiet" }, progress),
  );
  const problem = session.problem && note("warning", prose(`${session.problem.detail} ${session.problem.remedy}`));
  return h("li", {}, h("div", { class: "line" }, about, stop), problem, warnings(session.warnings));
}

export function runningSessions({ sessions }: Status, traces: Trace[], onChange: () => void): Child {
  const lines = sessions
    .filter(({ state }) => state !== "stopped")
    .map((session) =>
      sessionLine(
        session,
        traces.find(({ id }) => id === session.trace),
        onChange,
      ),
    );
  return lines.length > 0 && h("ul", { class: "sessions", "aria-label": "Running sessions" }, lines);
}

/** One note for each reason, since most are shared by many sources. */
function unavailable(sources: SourceStatus[]): Child {
  const missing = sources.filter(({ available }) => !available);
  const explanation = ({ reason, remedy }: SourceStatus) => `${reason ?? ""} ${remedy ?? ""}`;
  return [...new Set(missing.map(explanation))].map((text) => {
    const names = missing.filter((source) => explanation(source) === text).map(({ name }) => name);
    const subject = names.length > MAX_NAMED_SOURCES ? plural(names.length, "source") : names.join(", ");
    const title = names.length === sources.length ? "Nothing can be recorded here" : `Unavailable: ${subject}`;
    return note("info", h("strong", { title: names.join(", ") }, title), h("p", {}, prose(text)));
  });
}

function presetForm(presets: Preset[], { sources }: Status, onChange: () => void): Child {
  const lacks = (preset: Preset) => sources.some(({ name, available }) => !available && preset.sources.includes(name));
  const usable = presets.filter((preset) => !lacks(preset));
  let chosen = (usable.find(({ name }) => name === FIRST_PRESET) ?? usable[0])?.name;
  const choices = presets.map((preset) => {
    const radio = h("input", {
      type: "radio",
      name: "preset",
      checked: preset.name === chosen,
      disabled: lacks(preset),
    });
    radio.addEventListener("change", () => (chosen = preset.name));
    return h("label", {}, radio, h("strong", {}, preset.name), h("span", {}, preset.summary));
  });
  const length = h("select", {}, optionsOf(DURATIONS));
  const call = () => service.startSession({ profile: chosen ?? null, duration: length.value || null });
  const start = actionButton("Start recording", () => call().load().then(onChange), "primary");
  return [
    unavailable(sources),
    h("div", { class: "presets", role: "radiogroup", "aria-label": "Preset" }, choices),
    usable.length > 0 && h("div", { class: "toolbar" }, labelled("For", length, "inline"), start, curlButton(call)),
  ];
}

/** It is drawn once, so that nothing takes back a half-made choice. */
export function recordForm(signal: AbortSignal, onChange: () => void): HTMLElement {
  const source = () => together(service.profiles(), service.status());
  return panel(signal, source, ([{ presets }, status]) => presetForm(presets, status, onChange));
}
