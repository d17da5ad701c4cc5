// The tabs within a view. The URL's `show` names one.

import { lackFor } from "../api/open_trace";
import type { OpenTrace } from "../api/types";
import { allParams, linkWith, param, type Params } from "../place";
import { tabs } from "./controls";
import { type Child, h } from "./dom";
import { notRecorded } from "./notes";
import { switcher } from "./regions";

export interface Section {
  name: string;
  title: string;
  /** The name of the overview's question that it answers. */
  question?: string;
  draw: (signal: AbortSignal, trace: OpenTrace) => Child;
}

export interface SectionsSpec {
  label: string;
  trace: OpenTrace;
  items: readonly Section[];
  /** The parameters that outlast a change of section, beside the range. */
  shared: readonly string[];
  tools?: Child;
  /** The section to show where the URL names none, if the trace can answer it. */
  usual?: string;
}

/** To a section, with only the range, the `shared` parameters and `params`. */
export function sectionLink(name: string, shared: readonly string[], params: Params = {}): string {
  const dropped = Object.keys(allParams()).filter((key) => !["from", "to", ...shared].includes(key));
  return linkWith({ ...Object.fromEntries(dropped.map((key) => [key, null])), show: name, ...params });
}

/** Says once that a question's events were not recorded, where each chart and table would say so. */
export function ifRecorded(trace: OpenTrace, question: string | undefined, draw: () => Child): Child {
  const missing = lackFor(trace, question);
  return missing ? notRecorded(missing) : draw();
}

/** Unless the URL names one, it shows the first section that the trace can answer. */
export function sections(signal: AbortSignal, { label, trace, items, shared, tools, usual }: SectionsSpec): Child {
  const answerable = items.filter((section) => !lackFor(trace, section.question));
  const first = answerable.find(({ name }) => name === usual) ?? answerable[0] ?? items[0];
  const current = () => items.find(({ name }) => name === param("show")) ?? first;
  const links = items.map((section) => ({
    title: section.title,
    link: () => sectionLink(section.name, shared),
    isCurrent: () => section === current(),
  }));
  return [
    h("h2", { class: "spoken" }, label),
    h("header", { class: "section-bar" }, tabs(signal, label, links), h("div", { class: "tools" }, tools)),
    switcher(signal, current, (section, content) =>
      ifRecorded(trace, section?.question, () => section?.draw(content, trace)),
    ),
  ];
}
