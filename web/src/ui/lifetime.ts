/** Hands out signals, each of which ends the one before it. All end with the parent. */
export class Lifetime {
  private controller = new AbortController();

  constructor(parent?: AbortSignal) {
    parent?.addEventListener("abort", () => this.controller.abort());
  }

  renew(): AbortSignal {
    this.controller.abort();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}
