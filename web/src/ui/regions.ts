// Parts of the page that redraw themselves when the URL asks for something else. Their content gets a signal that
// ends when it is replaced, and with it every request and listener that the content started.

import type { Source } from "../api/call";
import type { Analysis } from "../api/types";
import { follow } from "../place";
import { isFollowing } from "../range";
import { button, type Child, fill, h } from "./dom";
import { Lifetime } from "./lifetime";
import { isInUse, onBeat, onTraceChange, paced } from "./live";
import { caveats, notRecorded, problemNote } from "./notes";

/** Draws again whenever `choose` gives another value. */
export function switcher<Choice>(
  signal: AbortSignal,
  choose: () => Choice,
  draw: (choice: Choice, signal: AbortSignal) => Child,
): HTMLElement {
  const element = h("div", { class: "region" });
  const content = new Lifetime(signal);
  let shown: { choice: Choice } | undefined;
  follow(signal, () => {
    const choice = choose();
    if (shown && shown.choice === choice) return;
    shown = { choice };
    fill(element, draw(choice, content.renew()));
  });
  return element;
}

/** Shows what a source answers, or that it is loading, or why it failed. */
export class Panel<T> {
  readonly element = h("div", { class: "region" });
  private readonly content: Lifetime;
  private shownKey: string | undefined;

  constructor(
    private readonly signal: AbortSignal,
    private readonly source: () => Source<T>,
    private readonly draw: (reply: T, signal: AbortSignal) => Child,
  ) {
    this.content = new Lifetime(signal);
    fill(this.element, h("p", { class: "placeholder loading", role: "status" }, "Loading…"));
    follow(signal, () => {
      if (source().key !== this.shownKey) this.reload();
    });
  }

  /** What is shown stays, dimmed, until the answer comes. */
  reload(): void {
    const source = this.source();
    const signal = this.content.renew();
    this.shownKey = source.key;
    this.element.setAttribute("aria-busy", "true");
    const settle = (draw: () => Child) => {
      if (signal.aborted) return;
      fill(this.element, draw());
      this.element.removeAttribute("aria-busy");
    };
    const retry = button("Try again", () => this.reload());
    source
      .load(signal)
      .then((reply) => settle(() => this.draw(reply, signal)))
      .catch((failure: unknown) => settle(() => problemNote(failure, retry)));
  }

  /** Redraws as the open trace grows, unless it is paused or `isWanted` says no. */
  keepLive(isWanted: () => boolean = () => true): this {
    const refresh = paced(() => this.refresh(() => isFollowing() && isWanted()));
    onTraceChange(this.signal, refresh);
    return this;
  }

  /** Redraws every few seconds, for what changes by itself. */
  poll(): this {
    const refresh = paced(() => this.refresh(() => true));
    onBeat(this.signal, refresh);
    return this;
  }

  /** Unlike a reload, a refresh does not dim, and gives way to the user and to any reload that begins after it. */
  private async refresh(isWanted: () => boolean): Promise<void> {
    const mayRedraw = () => isWanted() && !isInUse(this.element) && !this.element.hasAttribute("aria-busy");
    if (!mayRedraw()) return;
    let { signal } = this.content;
    try {
      const reply = await this.source().load(signal);
      if (signal.aborted || !mayRedraw()) return;
      signal = this.content.renew();
      fill(this.element, this.draw(reply, signal));
    } catch {
      if (!signal.aborted) this.reload();
    }
  }
}

export function panel<T>(
  signal: AbortSignal,
  source: () => Source<T>,
  draw: (reply: T, signal: AbortSignal) => Child,
): HTMLElement {
  return new Panel(signal, source, draw).element;
}

/** A panel that follows a recording, says what is not recorded in place of drawing zeros, and shows warnings. */
export function analysis<T extends Analysis>(
  signal: AbortSignal,
  source: () => Source<T>,
  draw: (reply: T, signal: AbortSignal) => Child,
): HTMLElement {
  const drawIfRecorded = (reply: T, content: AbortSignal) =>
    reply.not_recorded ? notRecorded(reply.not_recorded) : [caveats(reply), draw(reply, content)];
  return new Panel(signal, source, drawIfRecorded).keepLive().element;
}

/** Draws again whenever the open trace has changed. */
export function liveRegion(signal: AbortSignal, draw: () => Child): HTMLElement {
  const element = h("div", { class: "region" }, draw());
  onTraceChange(signal, () => isInUse(element) || fill(element, draw()));
  return element;
}
