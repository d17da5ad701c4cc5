import type { Call } from "../api/call";
import type { Page } from "../api/types";
import { follow, go, linkWith, param, type Params } from "../place";
import { exportButtons, type ExportFormat } from "./actions";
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

function fingerprint(text: string): string {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return (hash >>> 0).toString(36);
}

/** A list, one page at a time, above the buttons that turn the pages. */
export function paged<Reply extends Page<unknown>>(signal: AbortSignal, spec: PagedSpec<Reply>): HTMLElement {
  // A cursor is good for one call only, so in the URL it follows a mark of that call.
  const mark = () => `${fingerprint(spec.call().key)}.`;
  const cursor = () => {
    const marked = param(spec.cursorParam) ?? "";
    return marked.startsWith(mark()) ? marked.slice(mark().length) : "";
  };
  const call = () => spec.call().with({ cursor: cursor() || null });
  // Cursors lead only forward, so the way back is remembered. After a reload there is just "First".
  const cursorBefore = new Map<string, string>();
  let loaded: { key: string; next: string | null } | undefined;

  const targets = {
    First: () => (cursor() === "" ? undefined : ""),
    Previous: () => cursorBefore.get(mark() + cursor()),
    Next: () => (loaded?.key === call().key ? (loaded.next ?? undefined) : undefined),
  };
  const turners = Object.entries(targets).map(([label, target]) => {
    const turn = () => {
      const to = target();
      if (to !== undefined) go(linkWith({ ...spec.onTurn, [spec.cursorParam]: to && mark() + to }));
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
    if (reply.next !== null) cursorBefore.set(mark() + reply.next, cursor());
    updateTurners();
    return spec.draw(reply, content);
  });
  list.keepLive(signal, () => cursor() === "" && (spec.isLive?.() ?? false));
  follow(signal, updateTurners);
  const buttons = turners.map(({ element }) => element);
  const footer = h("div", { class: "pager" }, buttons, curlButton(call), exportButtons(spec.call, spec.exports ?? []));
  return h("div", { class: "region" }, list.element, footer);
}
