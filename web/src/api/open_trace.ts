import type { Source } from "./call";
import * as routes from "./routes";
import type { OpenTrace } from "./types";

export function openTrace(id: string): Source<OpenTrace> {
  return {
    key: id,
    async load(signal) {
      const trace = await routes.trace(id).load(signal);
      if (trace.state === "unreadable") return { ...trace, questions: [] };
      const { questions } = await routes.overview(trace.id, { findings: "false" }).load(signal);
      return { ...trace, questions };
    },
  };
}
