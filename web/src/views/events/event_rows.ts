// The API's cursors lead only forward. To reach row three million at once, its time is found by counting: the
// timeline says how many events precede each bucket, and a bucket that holds too many is cut up again.

import { MAX_LIMIT, type Query, type Source } from "../../api/call";
import * as routes from "../../api/routes";
import type { Event, Page, Timeline } from "../../api/types";
import { exactly, type Span } from "../../range";
import type { Rows } from "../../ui/virtual_table";

const PAGE_ROWS = 50;
const KEPT_PAGES = 40;
const SEEK_BUCKETS = 40; // each edge makes the service read a chunk, so a few coarse steps beat one fine one
const MAX_SKIPPED_ROWS = 50;

export type Order = "asc" | "desc";

export interface EventRows extends Rows<Event> {
  /** Whether there may be more than `count`. */
  readonly isOpenEnded: boolean;
}

class CountedRows implements EventRows {
  readonly isOpenEnded = false;
  private readonly pages = new Map<number, Event[]>();
  private readonly histograms = new Map<string, Timeline>();

  constructor(
    private readonly traceId: string,
    private readonly filters: Query,
    private readonly order: Order,
    private readonly span: Span,
    readonly count: number,
  ) {}

  at(index: number): Event | undefined {
    return this.pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS];
  }

  fetch(first: number, last: number, signal: AbortSignal): Promise<void> | null {
    for (let page = Math.floor(first / PAGE_ROWS); page * PAGE_ROWS <= Math.min(last, this.count - 1); page++) {
      if (!this.pages.has(page)) return this.fetchPage(page, signal);
    }
    return null;
  }

  private async fetchPage(page: number, signal: AbortSignal): Promise<void> {
    const { span, skip } = await this.seek(page * PAGE_ROWS, signal);
    const list = routes.events(this.traceId, { ...this.filters, ...exactly(span), order: this.order });
    const rows: Event[] = [];
    let [read, cursor]: [number, string | null] = [0, null];
    do {
      const limit = Math.min(skip + PAGE_ROWS - read, MAX_LIMIT);
      const reply: Page<Event> = await list.with({ limit, cursor }).load(signal);
      rows.push(...reply.items.slice(Math.max(skip - read, 0)));
      read += reply.items.length;
      cursor = reply.next;
    } while (cursor !== null && rows.length < PAGE_ROWS);
    this.pages.set(page, rows);
    const [oldest = page] = this.pages.keys();
    if (this.pages.size > KEPT_PAGES) this.pages.delete(oldest);
  }

  /** A span in which the row comes after `skip` others. That is few, unless many events share one time. */
  private async seek(row: number, signal: AbortSignal): Promise<{ span: Span; skip: number }> {
    let [around, skip] = [this.span, row];
    while (skip > MAX_SKIPPED_ROWS && around.to - around.from > 1) {
      const { from, bucket_ns: width, counts } = await this.histogram(around, signal);
      const step = this.order === "asc" ? 1 : -1;
      let bucket = step > 0 ? 0 : counts.length - 1;
      for (; skip >= (counts[bucket] ?? 0) && counts[bucket + step] !== undefined; bucket += step) {
        skip -= counts[bucket] ?? 0;
      }
      around = { from: from + bucket * width, to: Math.min(from + (bucket + 1) * width, around.to) };
    }
    const span =
      this.order === "asc" ? { from: around.from, to: this.span.to } : { from: this.span.from, to: around.to };
    return { span, skip };
  }

  private async histogram(span: Span, signal: AbortSignal): Promise<Timeline> {
    const call = routes.timeline(this.traceId, { ...this.filters, ...exactly(span), buckets: SEEK_BUCKETS });
    const histogram = this.histograms.get(call.key) ?? (await call.load(signal));
    this.histograms.set(call.key, histogram);
    return histogram;
  }
}

/** Nothing counts the events that hold a text, so this list grows as it is scrolled. */
class FoundRows implements EventRows {
  private readonly found: Event[] = [];
  private cursor: string | null = null;
  isOpenEnded = true;

  constructor(
    private readonly traceId: string,
    private readonly query: Query,
  ) {}

  get count(): number {
    return this.found.length;
  }

  at(index: number): Event | undefined {
    return this.found[index];
  }

  fetch(_first: number, last: number, signal: AbortSignal): Promise<void> | null {
    if (!this.isOpenEnded || last < this.count) return null;
    const list = routes.events(this.traceId, { ...this.query, limit: 2 * PAGE_ROWS, cursor: this.cursor });
    return list.load(signal).then(({ items, next }) => {
      this.found.push(...items);
      this.cursor = next;
      this.isOpenEnded = next !== null;
    });
  }
}

export interface EventChoice {
  filters: Query;
  search: string | null;
  order: Order;
}

/** The chosen events, with those at `firstRow` at hand. */
export function eventRows(traceId: string, choice: EventChoice, firstRow: number): Source<EventRows> {
  const { filters, search, order } = choice;
  const open = async (signal: AbortSignal): Promise<EventRows> => {
    if (search !== null) return new FoundRows(traceId, { ...filters, search, order });
    const { coverage, counts } = await routes.timeline(traceId, { ...filters, buckets: 1 }).load(signal);
    return new CountedRows(traceId, filters, order, coverage, counts[0] ?? 0);
  };
  return {
    key: JSON.stringify(choice),
    async load(signal = new AbortController().signal) {
      const rows = await open(signal);
      await rows.fetch(firstRow, firstRow, signal);
      return rows;
    },
  };
}
