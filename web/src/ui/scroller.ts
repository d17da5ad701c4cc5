import { h } from "./dom";

export const ROW_PIXELS = 24;

const HEADING_PIXELS = 26;
// Browsers cannot make an element as high as millions of rows. Past this, the scroll bar only stands for the place.
const MAX_TRACK_PIXELS = 200_000;

/** A scroll bar over any number of rows of equal height. Its content stays put, and draws the rows that are in sight. */
export class Scroller {
  readonly element: HTMLElement;
  private readonly track: HTMLElement;
  private readonly pane: HTMLElement;
  /** The row at the top, with the fraction of it that is out of sight. */
  top = 0;
  private rowCount = 0;
  private ownScrollTop = 0;

  constructor(
    content: HTMLElement,
    private readonly onMove: () => void,
  ) {
    this.pane = h("div", { class: "window" }, content);
    this.track = h("div", {}, this.pane);
    this.element = h("div", { class: "scroll virtual" }, this.track);
    this.element.addEventListener("scroll", () => this.readScrollBar() && onMove());
    this.element.addEventListener("wheel", (event) => this.followWheel(event), { passive: false });
    new ResizeObserver(() => this.element.isConnected && this.refresh()).observe(this.element);
  }

  get rowsInSight(): number {
    return Math.max((this.element.clientHeight - HEADING_PIXELS) / ROW_PIXELS, 1);
  }

  setRowCount(count: number): void {
    this.rowCount = count;
    this.track.style.height = `${Math.min(HEADING_PIXELS + count * ROW_PIXELS, MAX_TRACK_PIXELS)}px`;
  }

  moveTo(row: number): void {
    this.pane.style.maxHeight = `${this.element.clientHeight}px`;
    this.top = Math.max(0, Math.min(row, this.lastTop));
    const wanted = this.top > 0 ? (this.top / this.lastTop) * this.travel : 0;
    // Setting it to where it already is would cut the browser's smooth scrolling short.
    if (Math.abs(wanted - this.element.scrollTop) > 0.5) this.element.scrollTop = Math.ceil(wanted);
    this.ownScrollTop = this.element.scrollTop;
    this.onMove();
  }

  /** After the rows or the room have changed. A move of the scroll bar that is not yet announced is kept. */
  refresh(): void {
    this.readScrollBar();
    this.moveTo(this.top);
  }

  reveal(row: number): void {
    this.moveTo(Math.min(row, Math.max(this.top, row + 1 - this.rowsInSight)));
  }

  private get lastTop(): number {
    return Math.max(this.rowCount - this.rowsInSight, 0);
  }

  private get travel(): number {
    return Math.max(this.element.scrollHeight - this.element.clientHeight, 1);
  }

  /** Returns whether the user has moved it. */
  private readScrollBar(): boolean {
    if (this.element.scrollTop === this.ownScrollTop) return false;
    this.ownScrollTop = this.element.scrollTop;
    this.top = Math.min(this.ownScrollTop / this.travel, 1) * this.lastTop;
    return true;
  }

  // On a shortened track, the browser's own step would skip thousands of rows.
  private followWheel(event: WheelEvent): void {
    if (this.rowCount * ROW_PIXELS < MAX_TRACK_PIXELS || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    this.element.scrollLeft += event.deltaX;
    const rowsPerUnit = [1 / ROW_PIXELS, 1, this.rowsInSight][event.deltaMode] ?? 1;
    this.moveTo(this.top + event.deltaY * rowsPerUnit);
  }
}
