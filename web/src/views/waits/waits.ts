import type { OpenTrace, Trace } from "../../api/types";
import { param, params } from "../../place";
import { mainPane } from "../../ui/blocks";
import { Choice, filterChips } from "../../ui/choices";
import { amount, text } from "../../ui/columns";
import { bindParam, labelled, textInput } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { duration, processName, seconds, words } from "../../ui/format";
import { badge, caveats, note, notRecorded, placeholder, prose } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { switcher } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import { viewLink } from "../links";
import type { View } from "../view";
import { type Edge, type WaitChains, waitChains, type WaitingThread } from "./api";
import { kindName, waitGraph } from "./graph";
import type { NodeId } from "./layout";

const PAGE_SIZE = 200;
const GRAVE_CAUSES = ["deadlock", "debugger", "suspended", "exited"];
const FORM = new Choice("as", "Show as", { graph: "Graph", table: "Table" });

function threadsOf({ threads }: WaitChains): Map<NodeId, WaitingThread> {
  return new Map(threads.map((thread) => [thread.tid, thread]));
}

function graphs(trace: Trace, reply: WaitChains): Child {
  const threads = threadsOf(reply);
  const link = ({ tid, pid }: WaitingThread) =>
    reply.source === "dump"
      ? viewLink(trace, "dump", { show: "threads", pid, tid })
      : viewLink(trace, "events", { tid });
  const chains = reply.ends.map((end, index) => {
    const edges = reply.items.filter((edge) => edge.end === index);
    const isGrave = GRAVE_CAUSES.includes(end.cause);
    const title = h("p", {}, badge(isGrave ? "error" : "info", words(end.cause)), " ", prose(end.text));
    return (
      edges.length > 0 &&
      h("div", { class: isGrave ? "chains stuck" : "chains" }, title, waitGraph({ end, edges, threads, link }))
    );
  });
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Wait graph" }, chains);
}

function edgeTable(signal: AbortSignal, reply: WaitChains): Child {
  const threads = threadsOf(reply);
  const name = (tid: NodeId) => {
    const thread = threads.get(tid);
    return thread ? `${processName(thread)} thread ${thread.tid} ${thread.name ?? ""}` : null;
  };
  const columns: Column<Edge>[] = [
    text("Thread", ({ tid }) => name(tid)),
    text("Through", kindName, { width: "10em" }),
    text("Object", ({ object }) => object, { kind: "code", width: "16%" }),
    text("Waits for", (edge) => name(edge.waits_for_tid) ?? reply.ends[edge.end]?.process ?? null),
    amount({ title: "For", value: (edge) => edge.wait_ns, format: duration }),
    text("Ends in", (edge) => words(reply.ends[edge.end]?.cause ?? ""), { width: "9em" }),
  ];
  return table(signal, { label: "Waits", columns }, reply.items);
}

function drawChains(signal: AbortSignal, trace: Trace, reply: WaitChains): Child {
  if (reply.not_recorded) return notRecorded(reply.not_recorded);
  const moment = reply.source === "events" && reply.ts !== null ? ` at ${seconds(reply.ts, 3)} s` : "";
  if (reply.items.length === 0)
    return [
      caveats(reply),
      placeholder(`No thread waits for another${moment}`, "Choose another moment, or remove a filter."),
    ];
  return [
    caveats(reply),
    reply.process_cycles.map((cycle) => note("info", prose(cycle.text))),
    switcher(
      signal,
      () => FORM.value,
      (form, content) => (form === "graph" ? graphs(trace, reply) : edgeTable(content, reply)),
    ),
  ];
}

function chains(signal: AbortSignal, trace: OpenTrace): Child {
  const hasMoments = trace.kind !== "dump";
  const at = () => (hasMoments ? (param("at") ?? param("to")) : null);
  const field = (label: string, name: string, hint: string) =>
    labelled(label, textInput(signal, "text", hint, bindParam(name)));
  const tools = [
    filterChips(signal, { pid: "Pid", tid: "Thread" }),
    hasMoments && field("At", "at", "The range's end"),
    field("Waiting at least", "min_wait", "Such as 1s"),
  ];
  return [
    h("header", {}, FORM.segments(signal), h("div", { class: "tools" }, tools)),
    paged(signal, {
      call: () => waitChains(trace.id, { at: at(), ...params("pid", "tid", "min_wait"), limit: PAGE_SIZE }),
      cursorParam: "page",
      isLive: () => at() === null,
      exports: ["csv", "jsonl"],
      draw: (reply, content) => drawChains(content, trace, reply),
    }),
  ];
}

export const WAITS_VIEW: View = {
  name: "waits",
  title: "Waits",
  routes: ["waits"],
  isOffered: ({ kind }) => kind === "dump",
  lanes: ["cpu"],
  draw: (signal, trace) => mainPane("Wait chains", chains(signal, trace)),
};
