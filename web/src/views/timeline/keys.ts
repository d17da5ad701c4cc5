import type uPlot from "uplot";
import { roundedRange, setRange, WHOLE_TRACE, zoomed } from "../../range";
import { bandsOf, type Picture } from "./picture";

export const KEY_HELP = "Arrows move, Shift+arrows select, Enter applies, + and − zoom, Esc shows all.";

const STEP_SHARE = 0.01;
const STEPS = new Map([
  ["ArrowLeft", -1],
  ["ArrowRight", 1],
  ["PageUp", -10],
  ["PageDown", 10],
  ["Home", -Infinity],
  ["End", Infinity],
]);
const LANE_STEPS = new Map([
  ["ArrowUp", -1],
  ["ArrowDown", 1],
]);
const ZOOMS = new Map([
  ["+", 0.5],
  ["=", 0.5],
  ["-", 2],
]);

/** Does with the keyboard what the pointer does on the timeline. Places are shares of its width. */
export class TimelineKeys {
  private place = 0.5;
  private anchor: number | null = null;
  private lane = 0;

  /** Returns whether the key means something here. */
  press({ key, shiftKey }: KeyboardEvent, plot: uPlot, picture: Picture, durationNs: number): boolean {
    const { from, to } = picture.base.coverage;
    const timeAt = (place: number) => from + place * (to - from);
    const [step, laneStep, zoom] = [STEPS.get(key), LANE_STEPS.get(key), ZOOMS.get(key)];
    if (step !== undefined) {
      this.anchor = shiftKey ? (this.anchor ?? this.place) : null;
      this.place = Math.max(0, Math.min(this.place + step * STEP_SHARE, 1));
    } else if (laneStep !== undefined) {
      this.lane = Math.max(0, Math.min(this.lane + laneStep, picture.lanes.length - 1));
    } else if (zoom !== undefined) {
      setRange(zoomed({ from, to }, timeAt(this.place), zoom, durationNs));
    } else if (key === "Enter" && this.anchor !== null && this.anchor !== this.place) {
      setRange(roundedRange(timeAt(Math.min(this.anchor, this.place)), timeAt(Math.max(this.anchor, this.place))));
      [this.place, this.anchor] = [0.5, null];
    } else if (key === "Escape") {
      if (this.anchor === null) setRange(WHOLE_TRACE);
      this.anchor = null;
    } else {
      return false;
    }
    this.show(plot, picture);
    return true;
  }

  show(plot: uPlot, picture: Picture): void {
    const { clientWidth: width, clientHeight: height } = plot.over;
    const [left, right] = [this.place, this.anchor ?? this.place].sort((a, b) => a - b) as [number, number];
    const band = bandsOf(picture)[this.lane];
    plot.setSelect({ left: left * width, width: (right - left) * width, top: 0, height }, false);
    plot.setCursor({ left: this.place * width, top: band ? band.top + band.height / 2 : 0 });
  }
}
