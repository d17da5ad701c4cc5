import type { Source } from "./call";
import * as routes from "./routes";
import type { NotRecorded, OpenTrace } from "./types";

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

export function canAnswer(trace: OpenTrace, question: string): boolean {
  return trace.questions.some(({ name, answerable }) => name === question && answerable);
}

/** What the trace would have had to record to answer a question, if anything. */
export function lackFor(trace: OpenTrace, question: string | undefined): NotRecorded | null {
  return trace.questions.find(({ name }) => name === question)?.not_recorded ?? null;
}
