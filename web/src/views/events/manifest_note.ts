import * as routes from "../../api/routes";
import { upload } from "../../api/upload";
import { filePicker } from "../../ui/controls";
import { fill, h } from "../../ui/dom";
import { note, problemNote } from "../../ui/notes";

/** Says why an event was not decoded, and takes the manifests that could decode it. */
export function manifestNote(signal: AbortSignal, problem: string): HTMLElement {
  const outcome = h("div");
  const add = async (files: File[]) => {
    for (const file of files) await upload(routes.addArtifact({ name: file.name, kind: "manifest" }), file, signal);
    location.reload(); // a manifest changes names in every list, and the URL brings the view back
  };
  const picker = filePicker("Add manifest…", (files) => {
    add(files).catch((failure: unknown) => signal.aborted || fill(outcome, problemNote(failure)));
  });
  return h("div", {}, note("warning", h("p", {}, problem), picker), outcome);
}
