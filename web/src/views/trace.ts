import * as routes from "../api/routes";
import type { Trace } from "../api/types";
import { allParams, follow, go, linkTo, linkWith, segment } from "../place";
import { tabs } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import { watch } from "../ui/live";
import { placeholder } from "../ui/notes";
import { liveRegion, panel, switcher } from "../ui/regions";
import { eventsView } from "./events/events";
import { heapView } from "./heap/heap";
import { iptView } from "./ipt/ipt";
import { firstSection, type Section, traceLink } from "./links";
import { overviewView } from "./overview";
import { traceBadges } from "./trace_labels";

interface SectionView {
  name: Section;
  title: string;
  draw: (signal: AbortSignal, trace: Trace) => Child;
}

const SECTIONS: readonly SectionView[] = [
  { name: "overview", title: "Overview", draw: overviewView },
  { name: "events", title: "Events", draw: eventsView },
  { name: "ipt", title: "Intel PT", draw: iptView },
  { name: "heap", title: "Heap", draw: heapView },
];

function frame(trace: Trace, signal: AbortSignal): Child {
  const current = () => SECTIONS.find(({ name }) => name === (segment(2) ?? firstSection(trace)));
  // Each tab leads back to its view as the user left it.
  const lastLinks = new Map<SectionView | undefined, string>();
  follow(signal, () => lastLinks.set(current(), linkWith({})));
  const links = SECTIONS.map((section) => ({
    title: section.title,
    link: () => lastLinks.get(section) ?? traceLink(trace, section.name),
    isCurrent: () => section === current(),
  }));
  watch(signal, trace);
  const badges = liveRegion(signal, () => traceBadges(trace));
  const title = h("div", { class: "title" }, h("h1", {}, trace.name), badges);
  return [
    h("div", { class: "trace-bar" }, title, tabs(signal, "Views of the trace", links)),
    switcher(signal, current, (section, content) => {
      if (!section) return placeholder("There is no such view", "Choose one above.");
      document.title = `${section.title} · ${trace.name} · etwlens`;
      return h("div", { class: `view ${section.name}` }, section.draw(content, trace));
    }),
  ];
}

export function traceView(signal: AbortSignal, id: string): Child {
  const draw = (trace: Trace, content: AbortSignal) => {
    if (trace.id === id) return frame(trace, content);
    // A name, or `latest`, may come to mean another trace, so the URL takes the id in its place.
    go(linkTo(["traces", trace.id, segment(2) ?? firstSection(trace)], allParams()), "replace");
    return null;
  };
  return panel(signal, () => routes.trace(id), draw);
}
