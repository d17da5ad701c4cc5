import type { Call } from "../api/call";
import type { Page } from "../api/types";
import { follow, go, linkWith, type Params, tied, tiedParam } from "../place";
import { exportButtons, type ExportFormat } from "./actions";
import { pager } from "./blocks";
import { curlButton } from "./curl";
import { button, type Child, h } from "./dom";
import { Panel } from "./regions";

export interface PagedSpec<Reply> {
  /** The first page. */
  call: () => Call<Reply>;
  /** The URL's parameter for the cursor. It lapses when the call changes. */
  cursorParam: string;
  /** What else a turn of the page changes in the URL. */
  onTurn?: Params;
  /** Whether the first page follows a trace that is recording. */
  isLive?: () => boolean;
  exports?: readonly ExportFormat[];
  draw: (reply: Reply, signal: AbortSignal) => Child;
}

/** A list, one page at a time, above the buttons that turn the pages. */
export function paged<Reply extends Page<unknown>>(signal: AbortSignal, spec: PagedSpec<Reply>): HTMLElement {
  const cursor = () => tiedParam(spec.cursorParam, spec.call().key) ?? "";
  const marked = (text: string) => tied(spec.call().key, text);
  const call = () => spec.call().with({ cursor: cursor() || null });
  // Cursors lead only forward, so the way back is remembered. After a reload there is just "First".
  const cursorBefore = new Map<string, string>();
  let loaded: { key: string; next: string | null } | undefined;

  const targets = {
    First: () => (cursor() === "" ? undefined : ""),
    Previous: () => cursorBefore.get(marked(cursor())),
    Next: () => (loaded?.key === call().key ? (loaded.next ?? undefined) : undefined),
  };
  const turners = Object.entries(targets).map(([label, target]) => {
    const turn = () => {
      const to = target();
      if (to !== undefined) go(linkWith({ ...spec.onTurn, [spec.cursorParam]: to && marked(to) }));
    };
    return { element: button(label, turn), target };
  });
  // A button that is really disabled would drop the keyboard's focus at each turn.
  const updateTurners = () => {
    const isOnePage = cursor() === "" && (loaded?.next ?? null) === null;
    for (const { element, target } of turners) {
      element.hidden = isOnePage;
      element.setAttribute("aria-disabled", String(target() === undefined));
    }
  };

  const list = new Panel(signal, call, (reply, content) => {
    loaded = { key: call().key, next: reply.next };
    if (reply.next !== null) cursorBefore.set(marked(reply.next), cursor());
    updateTurners();
    return spec.draw(reply, content);
  });
  list.keepLive(() => cursor() === "" && (spec.isLive?.() ?? false));
  follow(signal, updateTurners);
  const buttons = turners.map(({ element }) => element);
  const footer = pager(buttons, curlButton(call), exportButtons(spec.call, spec.exports ?? []));
  return h("div", { class: "region" }, list.element, footer);
}
