import { canAnswer } from "../../api/open_trace";
import type { OpenTrace } from "../../api/types";
import type { Params } from "../../place";
import { mainPane } from "../../ui/blocks";
import { filterChips } from "../../ui/choices";
import { bindParam } from "../../ui/controls";
import type { Child } from "../../ui/dom";
import { processSelect } from "../../ui/process_select";
import { type Section, sections } from "../../ui/sections";
import type { View } from "../view";
import { cpuFlame } from "./flame";
import { functions, ranking } from "./functions";
import { SHARED_PARAMS } from "./profile";
import { runTimes, systemCalls, waitTimes, wakes } from "./scheduler";

// Profiles name no question, as they can be weighed by any of the others.
const SECTIONS: readonly Section[] = [
  { name: "flame", title: "Flame graph", draw: cpuFlame },
  { name: "functions", title: "Functions", draw: functions },
  { name: "top", title: "Ranking", draw: ranking },
  { name: "time", title: "Exact time", question: "cpu_time", draw: runTimes },
  { name: "waits", title: "Waiting", question: "thread_waits", draw: waitTimes },
  { name: "wakes", title: "Wakes", question: "thread_wakes", draw: wakes },
  { name: "system-calls", title: "System calls", question: "system_calls", draw: systemCalls },
];

function drawCpu(signal: AbortSignal, trace: OpenTrace): Child {
  const tools = [
    filterChips(signal, { pid: "Pid", tid: "Thread", cpu: "Processor" }),
    processSelect(signal, trace, bindParam("process_id", { tid: null, pid: null, function: null })),
  ];
  const spec = { label: "Views of the processors", trace, items: SECTIONS, shared: SHARED_PARAMS, tools };
  return mainPane("CPU", sections(signal, { ...spec, usual: canAnswer(trace, "cpu_samples") ? "flame" : "time" }));
}

function paramsFor(route: string, query: Params): Params {
  const name = route.split("/")[1] ?? "";
  if (name === "top" && query.group === "function") return { show: "functions", group: null };
  if (name === "top" && query.group === undefined) return {};
  return { show: SECTIONS.some((section) => section.name === name) ? name : "flame" };
}

export const CPU_VIEW: View = { name: "cpu", title: "CPU", routes: ["cpu"], lanes: ["cpu"], paramsFor, draw: drawCpu };
