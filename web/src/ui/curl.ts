import type { Call } from "../api/call";
import { button } from "./dom";

const LABEL = "Copy as curl";
const CONFIRMATION_MS = 1500;

/** It does not hold the token. */
function curlArguments(call: Call<unknown>, body: string): string {
  const method = call.method === "GET" ? "" : ` -X ${call.method}`;
  return `${method} -H "Authorization: Bearer $(etwlens token)"${body} "${location.origin}${call.url}"`;
}

function shellLine(call: Call<unknown>): string {
  const body = call.body === null ? "" : ` --data-raw '${call.body.replaceAll("'", String.raw`'\''`)}'`;
  return `curl${curlArguments(call, body)}`;
}

/** Windows PowerShell drops the double quotes in a program's argument, so the body is piped. Curly quotes end a string. */
function powerShellLine(call: Call<unknown>): string {
  if (call.body === null) return `curl.exe${curlArguments(call, "")}`;
  const body = call.body.replaceAll(/['\u2018-\u201b]/g, "$&$&");
  return `$OutputEncoding = [Text.UTF8Encoding]::new(); '${body}' | curl.exe${curlArguments(call, " --data-binary '@-'")}`;
}

export function curlButton(call: () => Call<unknown>): HTMLElement {
  const copy = async () => {
    const line = navigator.userAgent.includes("Windows") ? powerShellLine(call()) : shellLine(call());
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
