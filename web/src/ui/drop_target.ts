import { filePicker } from "./controls";
import { type Child, fill, h } from "./dom";
import { problemNote } from "./notes";

export interface DropSpec {
  prompt: Child;
  /** The label of the button that picks files in place of a drop. */
  pick: string;
  fields?: Child;
  take: (files: File[]) => Promise<void>;
}

/** A place for files that are not traces. It keeps them from the page, which would import them. */
export function dropTarget(signal: AbortSignal, { prompt, pick, fields, take }: DropSpec): HTMLElement {
  const outcome = h("div", { class: "outcome", "aria-live": "polite" });
  const start = (files: File[]) => {
    fill(outcome, "Uploading…");
    take(files)
      .then(() => fill(outcome))
      .catch((failure: unknown) => signal.aborted || fill(outcome, problemNote(failure)));
  };
  const element = h("div", { class: "drop-target" }, h("span", {}, prompt), fields, filePicker(pick, start), outcome);
  const onDrag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.remove("dropping");
    element.classList.toggle("is-over", event.type === "dragover");
    if (event.type === "drop") start([...event.dataTransfer.files]);
  };
  for (const type of ["dragover", "dragleave", "drop"] as const) element.addEventListener(type, onDrag);
  return element;
}
