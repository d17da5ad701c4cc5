import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Analysis, Page } from "../../api/types";

export interface SymbolFile {
  key: string | null;
  state: "found" | "fetching" | "not_fetched" | "missing" | "refused" | "unreachable" | "no_key";
  detail: string | null;
  remedy: string | null;
}

export interface ModuleSymbols {
  module: string | null;
  names: "pdb" | "exports" | "none";
  image: SymbolFile;
  pdb: SymbolFile;
}

export interface Totals extends Analysis {
  modules: number;
  with_pdb: number;
  with_image: number;
  without_key: number;
}

export const symbols = (trace: string, query: Query) =>
  new Call<Totals & Page<ModuleSymbols>>("GET", `${of(trace)}/symbols`, query);
export const fetchSymbols = (trace: string) =>
  new Call<unknown>("POST", `${of(trace)}/symbols/fetch`, { images: "true", limit: 1 });
