import { Call, encode, type Query } from "./call";
import type * as Api from "./types";

/** The start of a trace's routes. */
export const of = (trace: string) => `/traces/${encode(trace)}`;

export const signIn = () => new Call<{ token: string }>("POST", "/sign-in");
export const job = (id: string) => new Call<Api.Job>("GET", `/jobs/${encode(id)}`);
export const cancelJob = (id: string) => new Call<Api.Job>("DELETE", `/jobs/${encode(id)}`);

export const traces = () => new Call<Api.Page<Api.Trace>>("GET", "/traces");
export const trace = (id: string) => new Call<Api.Trace>("GET", of(id));
export const importTrace = (name: string) => new Call<Api.Trace>("POST", "/traces", { name });
export const deleteTrace = (id: string) => new Call<null>("DELETE", of(id));
export const addArtifact = (query: Query) => new Call<Api.Artifact>("POST", "/artifacts", query);

export const overview = (id: string, query: Query) => new Call<Api.Overview>("GET", `${of(id)}/overview`, query);
export const processes = (id: string) => new Call<Api.Page<Api.Process>>("GET", `${of(id)}/processes`);
export const eventTypes = (id: string) => new Call<Api.Page<Api.EventType>>("GET", `${of(id)}/event-types`);
export const timeline = (id: string, query: Query) => new Call<Api.Timeline>("GET", `${of(id)}/timeline`, query);
export const exportTrace = (id: string, query: Query) => new Call<unknown>("GET", `${of(id)}/export`, query);
export const tables = (id: string) => new Call<Api.Page<Api.SqlTable>>("GET", `${of(id)}/tables`);
export const sql = (id: string, text: string) => new Call<Api.SqlResult>("POST", `${of(id)}/query`, {}, text);
export const events = (id: string, query: Query) => new Call<Api.Page<Api.Event>>("GET", `${of(id)}/events`, query);
export const event = (id: string, eventId: string) =>
  new Call<Api.EventDetail>("GET", `${of(id)}/events/${encode(eventId)}`);
