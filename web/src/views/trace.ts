import { openTrace } from "../api/open_trace";
import type { OpenTrace } from "../api/types";
import { allParams, follow, go, linkTo, type Params, segment } from "../place";
import { range } from "../range";
import { pane } from "../ui/blocks";
import { tabs } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import { watch } from "../ui/live";
import { placeholder } from "../ui/notes";
import { liveRegion, panel, switcher } from "../ui/regions";
import { hasTab } from "./evidence";
import { firstView, traceLink } from "./links";
import { overviewView } from "./overview/overview";
import { rangeBar } from "./range_bar";
import { timeline } from "./timeline/timeline";
import { traceBadges } from "./trace_labels";
import type { View } from "./view";
import { VIEWS } from "./view_list";

const ALL_VIEWS: readonly View[] = [{ name: "overview", title: "Overview", lanes: [], draw: overviewView }, ...VIEWS];

function frame(signal: AbortSignal, trace: OpenTrace): Child {
  const current = () => ALL_VIEWS.find(({ name }) => name === (segment(2) ?? firstView(trace)));
  // Each tab leads back to its view as the user left it, but for the range, which all share.
  const lastParams = new Map<View | undefined, Params>();
  follow(signal, () => lastParams.set(current(), allParams()));
  const links = ALL_VIEWS.map((view) => ({
    title: view.title,
    link: () => traceLink(trace, view.name, { ...lastParams.get(view), ...range() }),
    isCurrent: () => view === current(),
    isShown: () => hasTab(trace, view),
  }));
  watch(signal, trace);
  const controls = rangeBar(signal, trace);
  return [
    h("div", { class: "trace-bar" }, tabs(signal, "Views of the trace", links), controls),
    switcher(signal, current, (view, content) => {
      controls.hidden = !view?.lanes || trace.state === "unreadable";
      if (!view) return placeholder("There is no such view", "Choose one above.");
      document.title = `${view.title} · ${trace.name} · etwlens`;
      const hasTime = trace.events > 0 && trace.last_ts > 0;
      const lanes =
        hasTime && view.lanes?.length ? pane("Timeline of the view", timeline(content, trace, view.lanes)) : null;
      return h("div", { class: `view ${view.name}` }, lanes, view.draw(content, trace));
    }),
  ];
}

/** `title` is the place in the top bar for the trace's name. */
export function traceView(signal: AbortSignal, id: string, title: HTMLElement): Child {
  const draw = (trace: OpenTrace, content: AbortSignal) => {
    if (trace.id !== id) {
      // A name, or `latest`, may come to mean another trace, so the URL takes the id in its place.
      go(linkTo(["traces", trace.id, segment(2) ?? firstView(trace)], allParams()), "replace");
      return null;
    }
    const badges = liveRegion(content, () => traceBadges(trace));
    fill(title, h("h1", {}, trace.name), badges);
    return frame(content, trace);
  };
  return panel(signal, () => openTrace(id), draw);
}
