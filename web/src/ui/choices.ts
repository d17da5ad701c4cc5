// Controls for the parameters that a view hands on to the API under the same names.

import { follow, go, linkWith, param, type Params } from "../place";
import { bindParam, labelled, optionsOf, segments, select, textInput } from "./controls";
import { button, type Child, h } from "./dom";

/** A parameter with a few values, each with its title. The first is the one that its absence means. */
export class Choice<Value extends string> {
  constructor(
    private readonly name: string,
    private readonly label: string,
    private readonly titles: Readonly<Record<Value, string>>,
  ) {}

  get value(): Value {
    const values = Object.keys(this.titles);
    return (values.find((value) => value === param(this.name)) ?? values[0]) as Value;
  }

  get title(): string {
    return this.titles[this.value];
  }

  segments(signal: AbortSignal, alongside?: Params): HTMLElement {
    const control = segments(signal, this.label, this.titles, this.binding(alongside));
    return h("div", { class: "field inline roomy" }, h("span", {}, this.label), control);
  }

  select(signal: AbortSignal, alongside?: Params): HTMLElement {
    const options = optionsOf(this.titles);
    return labelled(this.label, select(signal, options, this.binding(alongside)), "inline");
  }

  private binding(alongside?: Params) {
    return { ...bindParam(this.name, alongside), get: () => this.value };
  }
}

export function searchField(signal: AbortSignal, name: string, label: string, hint: string): HTMLElement {
  return labelled(label, textInput(signal, "search", hint, bindParam(name)), "inline");
}

/** Shows filters that came with a link and have no control of their own, each as a button that removes it. */
export function filterChips(signal: AbortSignal, titles: Readonly<Record<string, string | (() => string)>>): Child {
  return Object.entries(titles).map(([name, title]) => {
    const chip = button("", () => go(linkWith({ [name]: null })), { class: "chip", title: "Remove this filter" });
    follow(signal, () => {
      chip.hidden = param(name) === null;
      chip.textContent = `${typeof title === "string" ? title : title()} ${param(name) ?? ""}`;
    });
    return chip;
  });
}
