import { parseJson } from "./json";
import { problemInReply, unreachable } from "./problem";
import { signOut, token } from "./token";
import type { Page } from "./types";

/** The most items that a page may hold. */
export const MAX_LIMIT = 10_000;

const PREFIX = "/api/v1";
const UNAUTHORIZED = 401;

/** A null value is left out. */
export type Query = Readonly<Record<string, string | number | null>>;

/** Something to wait for. Sources with the same key give the same answer. */
export interface Source<T> {
  readonly key: string;
  load(signal?: AbortSignal): Promise<T>;
}

/** Leaves nothing that a shell would expand between double quotes. */
export function encode(text: string | number): string {
  return encodeURIComponent(text).replaceAll("!", "%21");
}

export async function request(url: string, options: RequestInit): Promise<{ status: number; body: string }> {
  try {
    const reply = await fetch(url, { cache: "no-store", ...options });
    return { status: reply.status, body: await reply.text() };
  } catch {
    throw unreachable();
  }
}

export function readReply(status: number, body: string): unknown {
  if (status < 200 || status > 299) throw problemInReply(status, body);
  return body === "" ? null : parseJson(body);
}

export function authorization(value = token()): Record<string, string> {
  return { Authorization: `Bearer ${value ?? ""}` };
}

/** One request to the API, as a value: it can be sent, compared, or shown as a command. */
export class Call<T> implements Source<T> {
  constructor(
    readonly method: "GET" | "POST" | "DELETE",
    private readonly path: string,
    private readonly query: Query = {},
    readonly body: string | null = null,
  ) {}

  get url(): string {
    const pairs = Object.entries(this.query).flatMap(([name, value]) =>
      value === null ? [] : [`${name}=${encode(value)}`],
    );
    return PREFIX + this.path + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
  }

  get key(): string {
    return `${this.method} ${this.url} ${this.body ?? ""}`;
  }

  with(query: Query): Call<T> {
    return new Call(this.method, this.path, { ...this.query, ...query }, this.body);
  }

  async load(signal?: AbortSignal): Promise<T> {
    const options = { method: this.method, headers: authorization(), body: this.body, signal };
    const { status, body } = await request(this.url, options);
    if (status === UNAUTHORIZED) signOut(problemInReply(status, body));
    return readReply(status, body) as T;
  }
}

/** Several answers, asked for at once. */
export function together<Replies extends unknown[]>(
  ...sources: { [Index in keyof Replies]: Source<Replies[Index]> }
): Source<Replies> {
  return {
    key: sources.map((source) => source.key).join(),
    load: (signal) => Promise.all(sources.map((source) => source.load(signal))) as Promise<Replies>,
  };
}

/** The items of every page of some lists. Only for lists that are short by nature, such as processes. */
export function everyItem<Item>(...lists: Call<Page<Item>>[]): Source<Item[]> {
  return {
    key: lists.map((list) => list.key).join(),
    async load(signal) {
      const items: Item[] = [];
      for (const list of lists) {
        let cursor: string | null = null;
        do {
          const page: Page<Item> = await list.with({ limit: MAX_LIMIT, cursor }).load(signal);
          items.push(...page.items);
          cursor = page.next;
        } while (cursor !== null);
      }
      return items;
    },
  };
}
