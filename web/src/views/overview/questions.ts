import type { OpenTrace, Question } from "../../api/types";
import { titledPane } from "../../ui/blocks";
import { liveLink } from "../../ui/controls";
import { h } from "../../ui/dom";
import { prose } from "../../ui/notes";
import { evidenceLink } from "../evidence";

function unanswered({ question, not_recorded: missing }: Question): HTMLElement {
  return h("li", {}, question, h("p", { class: "quiet" }, prose(missing?.remedy ?? "")));
}

/** What the trace can answer, and what to record for the rest. */
export function questionsPane(signal: AbortSignal, trace: OpenTrace): HTMLElement {
  const answered = ({ question, route }: Question) => {
    const link = () => evidenceLink(trace, route);
    return h("li", {}, link() === null ? question : liveLink(signal, question, () => link() ?? ""));
  };
  const open = trace.questions.filter(({ answerable }) => answerable);
  const closed = trace.questions.filter(({ answerable }) => !answerable);
  const summary = h("summary", {}, `${closed.length} that it cannot answer`);
  const rest =
    closed.length > 0 && h("details", { open: open.length === 0 }, summary, h("ul", {}, closed.map(unanswered)));
  return titledPane(
    "Questions",
    h("div", { class: "scroll questions", tabindex: 0 }, h("ul", {}, open.map(answered)), rest),
  );
}
