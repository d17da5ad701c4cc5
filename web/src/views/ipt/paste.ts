import * as routes from "../../api/routes";
import { upload } from "../../api/upload";
import { go } from "../../place";
import { labelled } from "../../ui/controls";
import { dialogButton } from "../../ui/dialog";
import { h } from "../../ui/dom";
import { traceLink } from "../links";

const TRACE_NAME = "Pasted Intel PT";

/** Makes a trace of Intel PT that was copied as hex, and opens it. */
export function pasteHexButton(label = "Paste hex…"): HTMLElement {
  return dialogButton(label, (signal) => {
    const hex = h("textarea", { rows: 10, required: true, spellcheck: "false", placeholder: "02 82 02 82 …" });
    const advice =
      "A ProcessorTrace event's data, or bare packets: plain digits, or as a hex viewer or a debugger prints them.";
    return {
      title: "Decode pasted Intel PT",
      verb: "Decode",
      fields: [h("p", { class: "quiet" }, advice), labelled("Hex", hex)],
      submit: async () => {
        go(traceLink(await upload(routes.importTrace(TRACE_NAME), new File([hex.value], TRACE_NAME), signal)));
      },
    };
  });
}
