// Work that goes on in the service after its request has been answered.

import { authorization, type Call, readReply, request } from "./call";
import { Problem } from "./problem";
import * as routes from "./routes";
import type { Job } from "./types";

export const AS_JOB = { Prefer: "respond-async" };

export const pause = (millis: number) => new Promise((resolve) => setTimeout(resolve, millis));

export async function startJob(call: Call<unknown>): Promise<Job> {
  const { status, body } = await request(call.url, { method: call.method, headers: { ...authorization(), ...AS_JOB } });
  return readReply(status, body) as Job;
}

export function isUnderWay({ state }: Job): boolean {
  return state === "queued" || state === "running";
}

/** The job as it now stands. Throws its problem if it has failed. */
export async function checkJob(id: string, signal: AbortSignal): Promise<Job> {
  const job = await routes.job(id).load(signal);
  if (job.state === "failed" && job.problem) throw new Problem(job.problem.detail, job.problem.remedy);
  return job;
}
