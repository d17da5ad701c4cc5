import { button, type Child, fill, h } from "./dom";
import { problemNote } from "./notes";

export interface DialogSpec {
  title: string;
  /** The label of the button that submits. */
  verb: string;
  fields: Child;
  /** The dialog closes when this succeeds, and shows its failure otherwise. */
  submit: () => Promise<void>;
}

/** A button that opens a form above the page. The signal that `describe` gets ends when the form closes. */
export function dialogButton(label: string, describe: (signal: AbortSignal) => DialogSpec): HTMLButtonElement {
  return button(label, () => {
    const lifetime = new AbortController();
    const { title, verb, fields, submit } = describe(lifetime.signal);
    const outcome = h("div");
    const confirm = h("button", { class: "primary" }, verb);
    const buttons = h(
      "div",
      { class: "buttons" },
      button("Cancel", () => dialog.close()),
      confirm,
    );
    const form = h("form", {}, h("h2", {}, title), fields, outcome, buttons);
    const dialog = h("dialog", { class: "form-dialog", "aria-label": title }, form);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (confirm.hasAttribute("aria-disabled")) return;
      confirm.setAttribute("aria-disabled", "true");
      submit()
        .then(() => dialog.close())
        .catch((failure: unknown) => lifetime.signal.aborted || fill(outcome, problemNote(failure)))
        .finally(() => confirm.removeAttribute("aria-disabled"));
    });
    dialog.addEventListener("close", () => {
      lifetime.abort();
      dialog.remove();
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
