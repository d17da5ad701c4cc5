import type { OpenTrace } from "../../api/types";
import { mainPane } from "../../ui/blocks";
import type { Child } from "../../ui/dom";
import { type Section, sections } from "../../ui/sections";
import type { View } from "../view";
import { idlePeriods, residency, wakeCauses } from "./idle";
import { metricCharts } from "./metrics";
import { processorSelect } from "./processors";

const SECTIONS: readonly Section[] = [
  { name: "residency", title: "Residency", question: "idle_states", draw: residency },
  { name: "timeline", title: "Speed", draw: metricCharts },
  { name: "wakes", title: "Wakes", question: "idle_states", draw: wakeCauses },
  { name: "idle", title: "Idle periods", question: "idle_states", draw: idlePeriods },
];

function drawPower(signal: AbortSignal, trace: OpenTrace): Child {
  const tools = processorSelect(signal, trace);
  return mainPane(
    "Power",
    sections(signal, { label: "Views of power", trace, items: SECTIONS, shared: ["cpu"], tools }),
  );
}

export const POWER_VIEW: View = {
  name: "power",
  title: "Power",
  routes: ["power"],
  lanes: ["idle"],
  paramsFor: (route) => ({ show: route.split("/")[1] ?? null }),
  draw: drawPower,
};
