import type { Call } from "../api/call";
import { button } from "./dom";

const LABEL = "Copy as curl";
const CONFIRMATION_MS = 1500;

/** Works in a POSIX shell and in PowerShell, where plain `curl` may be an alias. It does not hold the token. */
function curlLine(call: Call<unknown>): string {
  const [program, quote] = navigator.userAgent.includes("Windows") ? ["curl.exe", "''"] : ["curl", String.raw`'\''`];
  const method = call.method === "GET" ? "" : ` -X ${call.method}`;
  const body = call.body === null ? "" : ` --data-raw '${call.body.replaceAll("'", quote)}'`;
  return `${program}${method} -H "Authorization: Bearer $(etwlens token)"${body} "${location.origin}${call.url}"`;
}

export function curlButton(call: () => Call<unknown>): HTMLElement {
  const copy = async () => {
    const line = curlLine(call());
    try {
      await navigator.clipboard.writeText(line);
      element.textContent = "Copied";
      setTimeout(() => (element.textContent = LABEL), CONFIRMATION_MS);
    } catch {
      prompt("The browser keeps the page from the clipboard. Copy this line:", line);
    }
  };
  const element = button(LABEL, () => void copy(), { class: "plain curl", "aria-live": "polite" });
  return element;
}
