import { authorization, type Call } from "./call";
import { Problem, problemInReply, unreachable } from "./problem";

const NAME_IN_HEADER = /filename="([^"]+)"/;
const RELEASE_MS = 60_000; // the browser reads the blob some time after the click

/** Saves a reply as a file. A plain link would not carry the token. */
export async function download(call: Call<unknown>, usualName = "etwlens-export"): Promise<void> {
  const options = { method: call.method, headers: authorization(), body: call.body };
  const reply = await fetch(call.url, options).catch(() => Promise.reject(unreachable()));
  if (!reply.ok) throw problemInReply(reply.status, await reply.text());
  const content = await reply.blob().catch(() => {
    throw new Problem("The export was cut off.", "Choose a shorter range, or use Copy as curl.");
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = NAME_IN_HEADER.exec(reply.headers.get("Content-Disposition") ?? "")?.[1] ?? usualName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), RELEASE_MS);
}
