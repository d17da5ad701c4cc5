import type uPlot from "uplot";
import type { Query } from "../../api/call";
import { canAnswer } from "../../api/open_trace";
import { asProblem } from "../../api/problem";
import * as routes from "../../api/routes";
import type { OpenTrace } from "../../api/types";
import { sum } from "../../lists";
import { follow } from "../../place";
import { isFollowing, range } from "../../range";
import { button, fill, h } from "../../ui/dom";
import { seconds } from "../../ui/format";
import { Lifetime } from "../../ui/lifetime";
import { onTraceChange, paced } from "../../ui/live";
import { placeholder, problemNote } from "../../ui/notes";
import { mountPlot } from "../../ui/plot";
import { lossText } from "../trace_labels";
import type { LaneName } from "../view";
import { KEY_HELP, TimelineKeys } from "./keys";
import { BUCKETS, type Lane, LANES } from "./lanes";
import { AXIS_PIXELS, describePlot, type Picture } from "./picture";
import { laneLabels, readout } from "./readout";
import { heightOf, type Track } from "./track";

// Lanes that answer within this time appear together. A slower one does not hold up the rest.
const PATIENCE_MS = 400;
const TIP_OFFSET = 28;

function lanesOf(trace: OpenTrace, names: readonly LaneName[]): Lane[] {
  const hasGaps = lossText(trace) !== "" || trace.whole_from_ts !== null;
  const recorded = names.filter((name) => LANES[name].questions?.some((one) => canAnswer(trace, one)) ?? true);
  const shown = new Set<LaneName>(recorded.length > 0 ? recorded : ["events"]);
  if (hasGaps) shown.add("loss");
  return [...shown].map((name) => LANES[name]);
}

function remark(lane: Lane, summary: string, detail: string): Track {
  return { kind: "remark", summary, detail, isThin: lane.isThin ?? false };
}

class TimelineView {
  private readonly labels = h("div", { class: "lanes" });
  private readonly host = h("div", { class: "plot", role: "application", "aria-label": "Timeline", tabindex: 0 });
  private readonly tip = h("div", { class: "tip", hidden: true, role: "status" });
  private readonly notice = h("div");
  private readonly body = h("div", { class: "body" }, this.labels, this.host);
  readonly element = h("div", { class: "timeline" }, this.notice, this.body);
  private readonly keys = new TimelineKeys();
  private readonly loading: Lifetime;
  private readonly labelling: Lifetime;
  private redraw: (() => void) | undefined;
  private plot: uPlot | undefined;
  private picture: Picture | undefined;

  constructor(
    private readonly signal: AbortSignal,
    private readonly trace: OpenTrace,
    private readonly names: readonly LaneName[],
    private readonly filters: () => Query,
  ) {
    this.loading = new Lifetime(signal);
    this.labelling = new Lifetime(signal);
    this.setHeight(lanesOf(trace, names).map((lane) => remark(lane, "", "")));
    this.host.append(this.tip, h("p", { class: "key-help", id: "timeline-keys" }, KEY_HELP));
    this.host.setAttribute("aria-describedby", "timeline-keys");
    this.host.addEventListener("keydown", (event) => this.onKey(event));
    this.host.addEventListener("blur", () => this.plot?.setCursor({ left: -1, top: -1 }));

    let shownKey: string | undefined;
    follow(signal, () => {
      if (shownKey === JSON.stringify(filters())) return;
      shownKey = JSON.stringify(filters());
      void this.load(false);
    });
    const isStill = () => !this.host.matches(":hover, :focus-visible") && !this.element.hasAttribute("aria-busy");
    const refresh = paced(() => this.load(true));
    onTraceChange(signal, () => isFollowing() && isStill() && refresh());
  }

  private async load(isRefresh: boolean): Promise<void> {
    const signal = this.loading.renew();
    if (!isRefresh) this.element.setAttribute("aria-busy", "true");
    try {
      const base = await routes.timeline(this.trace.id, { ...this.filters(), buckets: BUCKETS }).load(signal);
      const lanes = lanesOf(this.trace, this.names).map((lane) => ({
        lane,
        track: remark(lane, "loading…", "Loading…"),
      }));
      const show = () => signal.aborted || this.show({ base, lanes: lanes.map((one) => ({ ...one })) });
      let isLate = false;
      const timer = setTimeout(() => (isLate = !isRefresh) && show(), PATIENCE_MS);
      const loads = lanes.map(async (one) => {
        try {
          one.track = await one.lane.load({ trace: this.trace, base, signal });
        } catch (failure) {
          one.track = remark(one.lane, "failed", asProblem(failure).detail);
        }
        if (isLate) show();
      });
      await Promise.all(loads);
      clearTimeout(timer);
      show();
    } catch (failure) {
      if (!signal.aborted) this.showFailure(failure);
    }
    if (!signal.aborted) this.element.removeAttribute("aria-busy");
  }

  private showFailure(failure: unknown): void {
    const retry = button("Try again", () => void this.load(false));
    fill(this.notice, problemNote(failure, retry));
    this.body.hidden = true;
  }

  private setHeight(tracks: readonly Track[]): void {
    this.host.style.height = `${sum(tracks.map(heightOf)) + AXIS_PIXELS}px`;
  }

  private show(picture: Picture): void {
    this.picture = picture;
    const isEmpty = picture.base.counts.length === 0;
    const [first, last] = [this.trace.first_ts, this.trace.last_ts].map((ts) => seconds(ts, 1)) as [string, string];
    const advice = `It runs from ${first} to ${last} s. Change From and To, or choose All.`;
    fill(this.notice, isEmpty && placeholder("The range holds none of the trace", advice));
    this.body.hidden = isEmpty;
    this.tip.hidden = true;
    fill(this.labels, laneLabels(this.labelling.renew(), this.trace, picture));
    this.setHeight(picture.lanes.map(({ track }) => track));
    const hooks = { init: [(plot: uPlot) => (this.plot = plot)], setCursor: [(plot: uPlot) => this.showTip(plot)] };
    if (this.redraw) this.redraw();
    else this.redraw = mountPlot(this.signal, this.host, () => describePlot(this.picture ?? picture, hooks));
  }

  private showTip(plot: uPlot): void {
    const { left = -1, top = -1 } = plot.cursor;
    this.tip.hidden = left < 0;
    if (!this.picture || left < 0) return;
    const { from, bucket_ns: width, counts } = this.picture.base;
    const bucket = Math.max(Math.min(Math.floor((plot.posToVal(left, "x") - from) / width), counts.length - 1), 0);
    fill(this.tip, readout(this.picture, bucket, top));
    const box = this.host.getBoundingClientRect();
    const x = left < box.width / 2 ? left + TIP_OFFSET : left - this.tip.offsetWidth;
    this.tip.style.left = `${box.left + x}px`;
    this.tip.style.top = `${Math.min(box.top + top, innerHeight - this.tip.offsetHeight)}px`;
  }

  private onKey(event: KeyboardEvent): void {
    if (!this.plot || !this.picture || event.altKey || event.ctrlKey || event.metaKey) return;
    if (this.keys.press(event, this.plot, this.picture, this.trace.last_ts)) event.preventDefault();
  }
}

/** The lanes of `names` that the trace has, over the range. `filters` narrow the lane of events. */
export function timeline(
  signal: AbortSignal,
  trace: OpenTrace,
  names: readonly LaneName[],
  filters: () => Query = range,
) {
  return new TimelineView(signal, trace, names, filters).element;
}
