// Buttons whose work takes a while, and may fail.

import type { Call } from "../api/call";
import { download } from "../api/download";
import { button, type Child, h } from "./dom";
import { problemNote } from "./notes";

const FORMAT_TITLES = {
  csv: "CSV",
  jsonl: "JSON Lines",
  folded: "Folded stacks",
  pprof: "pprof",
  chrome: "Perfetto",
  sqlite: "SQLite",
};

export type ExportFormat = keyof typeof FORMAT_TITLES;

/** Shows a failure that has no place of its own, until it is dismissed. */
export function report(failure: unknown): void {
  document.querySelector(".toast")?.remove();
  const dismiss = button("Dismiss", () => toast.remove());
  const toast = h("div", { class: "toast" }, problemNote(failure, dismiss));
  (document.querySelector("main") ?? document.body).append(toast);
}

/** Takes no further clicks while `work` runs, and reports its failure. */
export function actionButton(label: string, work: () => Promise<unknown>, className = ""): HTMLButtonElement {
  const start = () => {
    if (element.hasAttribute("aria-disabled")) return;
    element.setAttribute("aria-disabled", "true");
    work()
      .catch(report)
      .finally(() => element.removeAttribute("aria-disabled"));
  };
  const element = button(label, start, { class: className });
  return element;
}

/** A button for each format, which saves the whole of a reply, not just the page in sight. */
export function exportButtons(call: () => Call<unknown>, formats: readonly ExportFormat[] = ["csv", "jsonl"]): Child {
  return formats.map((format) => {
    const save = () => download(call().with({ format, limit: null, cursor: null }));
    const element = actionButton(FORMAT_TITLES[format], save, "plain export");
    element.setAttribute("aria-label", `Export as ${FORMAT_TITLES[format]}`);
    return element;
  });
}
