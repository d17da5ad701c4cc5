import * as routes from "../api/routes";
import type { Trace } from "../api/types";
import { upload } from "../api/upload";
import { go, segment } from "../place";
import { button, fill, h } from "../ui/dom";
import { note, problemNote } from "../ui/notes";
import { traceLink } from "./links";

/** Imports the files that are picked, or dropped anywhere on the page, and shows how each is doing. */
export class Imports {
  readonly element = h("div", { class: "imports", "aria-live": "polite" });
  private readonly finished = new EventTarget();
  // One at a time, so that a drop of many files does not fill the service's queue.
  private queue = Promise.resolve();

  constructor(signal: AbortSignal) {
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", event.type === "dragover");
      if (event.type === "drop") this.add([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, { signal });
  }

  onImported(signal: AbortSignal, listener: () => void): void {
    this.finished.addEventListener("import", listener, { signal });
  }

  add(files: readonly File[]): void {
    for (const file of files) {
      const run = this.prepare(file, files.length === 1);
      this.queue = this.queue.then(run);
    }
  }

  /** Shows the file as waiting, and returns the work of importing it. */
  private prepare(file: File, isAlone: boolean): () => Promise<void> {
    const cancellation = new AbortController();
    const stage = h("span", {}, "Waiting");
    const progress = h("progress", { "aria-label": `Import of ${file.name}` });
    const cancel = button("Cancel", () => {
      cancellation.abort();
      line.remove();
    });
    const line = h("div", {}, note("info", h("div", { class: "line" }, stage, file.name, progress, cancel)));
    this.element.append(line);
    return async () => {
      try {
        const trace = await upload(routes.importTrace(file.name), file, cancellation.signal, (name, share) => {
          fill(stage, name);
          progress.value = share;
        });
        this.conclude(line, trace, isAlone);
      } catch (failure) {
        if (cancellation.signal.aborted) return;
        const dismiss = button("Dismiss", () => line.remove());
        fill(line, problemNote(failure, h("div", { class: "line" }, `${file.name} was not imported.`, dismiss)));
      }
    };
  }

  // A user who has gone on to another trace is not pulled away from it.
  private conclude(line: HTMLElement, trace: Trace, isAlone: boolean): void {
    this.finished.dispatchEvent(new Event("import"));
    if (segment(0) === null) {
      line.remove();
      if (isAlone) go(traceLink(trace));
      return;
    }
    const link = h("a", { href: traceLink(trace) }, trace.name);
    const dismiss = button("Dismiss", () => line.remove());
    link.addEventListener("click", () => line.remove());
    fill(line, note("info", h("div", { class: "line" }, "Imported", link, dismiss)));
  }
}
