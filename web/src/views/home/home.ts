import { everyItem, type Source, together } from "../../api/call";
import * as routes from "../../api/routes";
import * as service from "../../api/service";
import type { Trace } from "../../api/types";
import { pane, paneWithTools } from "../../ui/blocks";
import { filePicker } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { note } from "../../ui/notes";
import { Panel, panel } from "../../ui/regions";
import { huntButton } from "../heap/hunt";
import type { Imports } from "../imports";
import { pasteHexButton } from "../ipt/paste";
import { traceLink } from "../links";
import { recordForm, runningSessions } from "./record";
import { statusSummary } from "./status";
import { traceTable } from "./traces";

type State = [service.Status, Trace[]];

/** Those who ask while an answer is on its way share it. */
class SharedSource<T> implements Source<T> {
  readonly key = "";
  private pending: Promise<T> | undefined;

  constructor(private readonly source: Source<T>) {}

  load(): Promise<T> {
    const answer = (this.pending ??= this.source.load());
    return answer.finally(() => this.pending === answer && this.forget());
  }

  /** After a change, of which the answer on its way knows nothing. */
  forget(): void {
    this.pending = undefined;
  }
}

function firstSteps(traces: Trace[]): Child {
  const demo = traces.find(({ name, made_up: isMadeUp }) => isMadeUp && name === "demo");
  if (!demo || traces.some((trace) => !trace.made_up)) return null;
  const link = h("a", { href: traceLink(demo) }, "Open the example");
  return note(
    "info",
    h("strong", {}, "New here? "),
    link,
    ", a made-up server in trouble, and follow its first finding.",
  );
}

function dropZone(imports: Imports): HTMLElement {
  return h(
    "div",
    { class: "drop-zone" },
    h("strong", {}, "Drop a file anywhere to import it"),
    h("p", {}, "An .etl file, a dump, a heap snapshot, or Intel PT as bytes or hex. Each may be in gzip or zip."),
    h(
      "div",
      { class: "tools" },
      filePicker("Choose files…", (files) => imports.add(files), "primary"),
      pasteHexButton("Paste Intel PT hex…"),
    ),
  );
}

export function homeView(signal: AbortSignal, imports: Imports): Child {
  document.title = "etwlens";
  const state = new SharedSource(together(service.status(), everyItem(routes.traces())));
  const panels: Panel<State>[] = [];
  const reload = () => {
    state.forget();
    for (const one of panels) one.reload();
  };
  const polled = (draw: (reply: State, content: AbortSignal) => Child) => {
    const one = new Panel(signal, () => state, draw).poll();
    panels.push(one);
    return one.element;
  };
  imports.onImported(signal, reload);

  const summary = polled(([status, traces]) => statusSummary(status, traces));
  const list = polled(([, traces], content) => [firstSteps(traces), traceTable(content, traces, reload)]);
  const sessions = polled(([status, traces]) => runningSessions(status, traces, reload));
  const hunt = panel(
    signal,
    () => state,
    ([{ platform }]) => platform === "windows" && huntButton(),
  );
  const left = h(
    "div",
    { class: "column" },
    paneWithTools("Traces", curlButton(routes.traces), list),
    dropZone(imports),
  );
  const right = h("div", { class: "column side" }, paneWithTools("Record", hunt, sessions, recordForm(signal, reload)));
  return h("div", { class: "view home" }, pane("Status", summary), h("div", { class: "split" }, left, right));
}
