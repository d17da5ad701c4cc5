import type { Call } from "../api/call";
import { button } from "./dom";

const LABEL = "Copy as curl";
const CONFIRMATION_MS = 1500;

/** Works in a POSIX shell and in PowerShell, where plain `curl` may be an alias. It does not hold the token. */
function curlLine(call: Call<unknown>): string {
  const program = navigator.userAgent.includes("Windows") ? "curl.exe" : "curl";
  const method = call.method === "GET" ? "" : ` -X ${call.method}`;
  const body = call.body === null ? "" : ` --data-raw '${call.body.replaceAll("'", String.raw`'\''`)}'`;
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
  const element = button(LABEL, () => void copy(), { class: "curl", "aria-live": "polite" });
  return element;
}
