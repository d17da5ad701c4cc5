import { asProblem } from "../api/problem";
import type { Analysis, Finding, NotRecorded } from "../api/types";
import { type Child, h } from "./dom";

export type Tone = "info" | "good" | "warning" | "error";

/** The API's sentences put commands and parameters between backticks. */
export function prose(text: string): Child {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 0 ? part : h("code", {}, part)));
}

export function note(tone: Tone, ...content: Child[]): HTMLElement {
  return h("div", { class: `note ${tone}`, role: tone === "error" ? "alert" : "note" }, content);
}

export function warnings(texts: readonly string[]): Child {
  return texts.map((text) => note("warning", prose(text)));
}

export function problemNote(failure: unknown, ...actions: Child[]): HTMLElement {
  const { detail, remedy } = asProblem(failure);
  return note("error", h("strong", {}, prose(detail)), h("p", {}, prose(remedy)), actions);
}

/** For a place with nothing to show: says so, and what would fill it. */
export function placeholder(what: string, advice = ""): HTMLElement {
  return h("div", { class: "placeholder" }, h("strong", {}, what), h("p", {}, prose(advice)));
}

export function notRecorded({ remedy }: NotRecorded): HTMLElement {
  return placeholder("This trace did not record it", remedy);
}

/** A reply's warnings. Loss is left to the trace's badge and timeline, which every view shares. */
export function caveats(reply: Analysis): Child {
  return warnings(reply.warnings ?? []);
}

export function badge(tone: Tone, text: string): HTMLElement {
  return h("span", { class: `badge ${tone}` }, text);
}

/** For badges that begin a line or a cell. */
export function badges(...content: Child[]): HTMLElement {
  return h("span", { class: "badges" }, content);
}

export function findingNotes(findings: readonly Pick<Finding, "severity" | "text">[]): Child {
  const tones = { fault: "error", warning: "warning", note: "info" };
  return findings.map(({ severity, text }) =>
    h("div", { class: `note ${tones[severity]}`, role: "note" }, prose(text)),
  );
}
