/** Hands out signals, each of which ends the one before it. All end with the parent, even those asked for later. */
export class Lifetime {
  private controller = new AbortController();

  constructor(private readonly parent?: AbortSignal) {
    parent?.addEventListener("abort", () => this.controller.abort());
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  renew(): AbortSignal {
    this.controller.abort();
    if (!this.parent?.aborted) this.controller = new AbortController();
    return this.signal;
  }
}
