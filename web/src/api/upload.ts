import { authorization, type Call, readReply } from "./call";
import { AS_JOB, isUnderWay, pause } from "./jobs";
import { Problem, unreachable } from "./problem";
import * as routes from "./routes";
import type { Job } from "./types";

const POLL_MS = 200;

export type OnProgress = (stage: "Sending" | "Reading", share: number) => void;

// fetch() does not tell how much of a body has gone.
async function send(call: Call<unknown>, file: File, signal: AbortSignal, onProgress?: OnProgress): Promise<unknown> {
  const exchange = new XMLHttpRequest();
  exchange.open(call.method, call.url);
  const headers = { ...authorization(), "Content-Type": "application/octet-stream", ...AS_JOB };
  for (const [name, value] of Object.entries(headers)) exchange.setRequestHeader(name, value);
  exchange.upload.onprogress = (event) => onProgress?.("Sending", event.loaded / Math.max(event.total, 1));
  signal.addEventListener("abort", () => exchange.abort());
  await new Promise((resolve) => {
    exchange.onloadend = resolve;
    exchange.send(file);
  });
  if (exchange.status === 0) throw unreachable();
  return readReply(exchange.status, exchange.responseText);
}

/** A folder, or a file that another program holds, fails to send just as if the service were down. */
export async function firstBytes(file: File, count: number): Promise<string> {
  try {
    return await file.slice(0, count).text();
  } catch {
    throw new Problem(
      "The browser cannot read this file.",
      "If it is a folder, choose the files in it. If it is still being recorded, stop the recording first.",
    );
  }
}

/** Sends `file` as the body of `call` and waits for the work on it. `signal` cancels either. */
export async function upload<T>(call: Call<T>, file: File, signal: AbortSignal, onProgress?: OnProgress): Promise<T> {
  await firstBytes(file, 1);
  signal.throwIfAborted();
  let job = (await send(call, file, signal, onProgress)) as Job;
  while (isUnderWay(job)) {
    onProgress?.("Reading", job.progress);
    await pause(POLL_MS);
    job = await (signal.aborted ? routes.cancelJob(job.id) : routes.job(job.id)).load();
  }
  signal.throwIfAborted();
  if (job.problem) throw new Problem(job.problem.detail, job.problem.remedy);
  return job.result as T;
}
