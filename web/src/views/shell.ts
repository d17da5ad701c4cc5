import { signOut } from "../api/session";
import { linkTo, segment } from "../place";
import { filePicker } from "../ui/controls";
import { button, h } from "../ui/dom";
import { switcher } from "../ui/regions";
import { Imports } from "./imports";
import { traceView } from "./trace";
import { tracesView } from "./traces";

/** All that a signed-in user sees. */
export function shell(signal: AbortSignal): HTMLElement {
  const imports = new Imports(signal);
  const bar = h(
    "header",
    { class: "top" },
    h("a", { class: "brand", href: linkTo([]) }, "etwlens"),
    h("a", { href: linkTo([]) }, "All traces"),
    h("span", { class: "spacer" }),
    filePicker("Import…", (files) => imports.add(files)),
    button("Sign out", () => signOut()),
  );
  const view = switcher(
    signal,
    () => (segment(0) === "traces" ? segment(1) : null),
    (id, content) => (id === null ? tracesView(content, imports) : traceView(content, id)),
  );
  return h("div", { class: "region" }, bar, h("main", { class: "region" }, imports.element, view));
}
