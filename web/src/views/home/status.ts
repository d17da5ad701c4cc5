import type { Status } from "../../api/service";
import type { Trace } from "../../api/types";
import { figures } from "../../ui/blocks";
import { type Child, h } from "../../ui/dom";
import { bytes, duration, percent } from "../../ui/format";
import { prose } from "../../ui/notes";
import { traceLink } from "../links";
import { lossText } from "../trace_labels";

function lossOf({ lost }: Status): string {
  return lossText({ lost: { ...lost, outages: 0 } }) || "Nothing";
}

function headline({ always_on: alwaysOn }: Status, live?: Trace): Child {
  if (!alwaysOn.recording || !live) {
    return [h("strong", {}, "Not recording"), h("p", {}, prose(`${alwaysOn.reason ?? ""} ${alwaysOn.remedy ?? ""}`))];
  }
  return [
    h("strong", { class: "recording" }, live.made_up ? "Playing a made-up recording" : "Recording all the time"),
    h("p", {}, "Something wrong just now? ", h("a", { href: traceLink(live) }, "See the last minutes")),
  ];
}

/** What the always-on session holds, and what the service costs. */
export function statusSummary(status: Status, traces: Trace[]): Child {
  const live = traces.find(({ id }) => id === status.always_on.trace);
  const { cpu_percent: cpu, memory_bytes: memory, disk_bytes: disk, disk_free_bytes: free } = status.cost;
  const numbers = figures([
    ["History held", live ? duration(live.last_ts - (live.whole_from_ts ?? 0)) : null],
    ["Lost", lossOf(status)],
    ["Own CPU", [percent(cpu), h("span", { class: "quiet" }, " of a core")]],
    ["Own memory", bytes(memory)],
    ["Own disk", [bytes(disk), h("span", { class: "quiet" }, ` · ${bytes(free)} free`)]],
  ]);
  return h("div", { class: "status" }, h("div", {}, headline(status, live)), numbers);
}
