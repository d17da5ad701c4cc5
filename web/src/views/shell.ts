import { signOut } from "../api/token";
import { linkTo, segment } from "../place";
import { filePicker } from "../ui/controls";
import { button, type Child, fill, h } from "../ui/dom";
import { switcher } from "../ui/regions";
import { homeView } from "./home/home";
import { Imports } from "./imports";
import { traceView } from "./trace";
import { SERVICE_PAGES } from "./view_list";

/** All that a signed-in user sees. */
export function shell(signal: AbortSignal): HTMLElement {
  const imports = new Imports(signal);
  const title = h("div", { class: "title" });
  const pageLinks = SERVICE_PAGES.map((page) => h("a", { href: linkTo([page.name]) }, page.title));
  const bar = h(
    "header",
    { class: "top" },
    h("a", { class: "brand", href: linkTo([]) }, "etwlens"),
    title,
    h("nav", { "aria-label": "Service" }, h("a", { href: linkTo([]) }, "Home"), pageLinks),
    filePicker("Import…", (files) => imports.add(files)),
    button("Sign out", () => signOut()),
  );
  const draw = (content: AbortSignal): Child => {
    fill(title);
    const traceId = segment(0) === "traces" ? segment(1) : null;
    if (traceId !== null) return traceView(content, traceId, title);
    const page = SERVICE_PAGES.find(({ name }) => name === segment(0));
    fill(title, h("h1", {}, page?.title ?? "This machine"));
    if (!page) return homeView(content, imports);
    document.title = `${page.title} · etwlens`;
    return h("div", { class: `view ${page.name}` }, page.draw(content));
  };
  const view = switcher(
    signal,
    () => (segment(0) === "traces" ? `traces/${segment(1) ?? ""}` : segment(0)),
    (_place, content) => draw(content),
  );
  return h("div", { class: "region" }, bar, h("main", { class: "region" }, imports.element, view));
}
