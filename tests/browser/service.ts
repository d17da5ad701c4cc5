import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const ORIGIN_IN_GREETING = /(http:\/\/127\.0\.0\.1:\d+)\s/;

function originOf(child: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = "";
    const collect = (piece: Buffer) => {
      output += piece.toString();
      const origin = ORIGIN_IN_GREETING.exec(output)?.[1];
      if (origin !== undefined && output.includes("#code=")) resolve(origin);
    };
    child.stdout?.on("data", collect);
    child.stderr?.on("data", collect);
    child.on("error", reject);
    child.on("exit", () => reject(new Error(`etwlens did not start:\n${output}`)));
  });
}

/** The real program with its demo, on a free loopback port and a scratch folder. */
export class Service {
  private constructor(
    private readonly child: ChildProcess,
    private readonly folder: string,
    readonly origin: string,
    readonly token: string,
  ) {}

  static async start(): Promise<Service> {
    const binary = process.env.ETWLENS_BINARY;
    if (!binary) throw new Error("Set ETWLENS_BINARY to the full path of the program, such as $PWD/build/etwlens.");
    const folder = await mkdtemp(join(tmpdir(), "etwlens-"));
    const token = randomUUID();
    const child = spawn(binary, ["serve", "--demo", "--port", "0", "--data-dir", folder], {
      env: { ...process.env, ETWLENS_TOKEN: token },
    });
    return new Service(child, folder, await originOf(child), token);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async stop(): Promise<void> {
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
    await rm(this.folder, { recursive: true, force: true });
  }

  async call<Reply>(method: string, route: string, body?: Uint8Array): Promise<Reply> {
    const headers = { Authorization: `Bearer ${this.token}` };
    const reply = await fetch(`${this.origin}/api/v1${route}`, { method, headers, body: body && new Uint8Array(body) });
    if (!reply.ok) throw new Error(`${method} ${route}: ${await reply.text()}`);
    return (await reply.json()) as Reply;
  }

  /** `route` has a query already. */
  async everyItem<Item>(route: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let cursor: string | null = ""; cursor !== null; ) {
      const paging = `&limit=10000${cursor && `&cursor=${cursor}`}`;
      const page: { items: Item[]; next: string | null } = await this.call("GET", route + paging);
      items.push(...page.items);
      cursor = page.next;
    }
    return items;
  }

  /** Returns the new trace's id. */
  async import(name: string, content: Uint8Array): Promise<string> {
    return (await this.call<{ id: string }>("POST", `/traces?name=${encodeURIComponent(name)}`, content)).id;
  }

  async signInLink(): Promise<string> {
    return (await this.call<{ url: string }>("POST", "/sign-in-codes")).url;
  }
}
