/** A failure in the API's form: its cause, and what to do next. */
export class Problem extends Error {
  constructor(
    readonly detail: string,
    readonly remedy: string,
  ) {
    super(detail);
  }
}

export function unreachable(): Problem {
  return new Problem("The service does not answer.", "Check that etwlens is still running, then try again.");
}

export function problemInReply(status: number, body: string): Problem {
  try {
    const { detail, remedy } = JSON.parse(body) as Record<string, unknown>;
    if (typeof detail === "string" && typeof remedy === "string") return new Problem(detail, remedy);
  } catch {
    // Something between the page and the service answered.
  }
  return new Problem(`The reply has status ${status} and gives no reason.`, "Try again.");
}

export function asProblem(failure: unknown): Problem {
  if (failure instanceof Problem) return failure;
  console.error(failure);
  return new Problem(`The page has a fault: ${String(failure)}`, "Please report it, with this page's address.");
}
