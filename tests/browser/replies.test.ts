// The page's types are written by hand. The compiler tells what they say, which is compared with the API's record.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const FIELD = /^(?:route|schema) (.+?) field (\S+) (\S+)(.*)$/gm;
const REPLY = /^route (.+?) gives 20[01] application\/json (\S+)$/gm;
const PLAIN_KINDS = new Map([
  ["integer", "number"],
  ["address", "string"],
  ["date-time", "string"],
  ["uuid", "string"],
]);
/** Objects whose members the record does not list. */
const UNDESCRIBED = ["Rule.definition"];

interface Field {
  /** One of JSON's, or the name of a schema. */
  kinds: string[];
  values: string[];
  isNullable: boolean;
}

// This file runs from web/build.
const inTests = (path: string) => fileURLToPath(new URL(`../../tests/${path}`, import.meta.url));

/** By places such as "Trace.lost.events" and "traces GET.items[]". */
function recordedFields(): Map<string, Field> {
  const record = readFileSync(inTests("compatibility/interface.txt"), "utf8");
  const fields = new Map<string, Field>();
  const at = (place: string) => {
    const field = fields.get(place) ?? { kinds: [], values: [], isNullable: false };
    fields.set(place, field);
    return field;
  };
  for (const [, route = "", kind = ""] of record.matchAll(REPLY)) at(route).kinds.push(kind);
  for (const [, owner = "", path = "", kind = "", rest = ""] of record.matchAll(FIELD)) {
    const field = at(`${owner}.${path}`);
    if (kind === "=") field.values.push(rest.trim());
    else field.kinds.push(PLAIN_KINDS.get(kind) ?? kind);
    field.isNullable ||= rest.includes("nullable");
  }
  return fields;
}

const FIELDS = recordedFields();
const REPLIES = inTests("browser/replies.ts");
const program = ts.createProgram([REPLIES], {
  strict: true,
  types: [],
  lib: ["lib.es2022.d.ts"],
  moduleResolution: ts.ModuleResolutionKind.Bundler,
});
const checker = program.getTypeChecker();

function kindOf(type: ts.Type): string {
  if (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Never)) return "nothing";
  if (type.flags & ts.TypeFlags.StringLike) return "string";
  if (type.flags & ts.TypeFlags.NumberLike) return "number";
  if (type.flags & ts.TypeFlags.BooleanLike) return "boolean";
  return checker.isArrayType(type) ? "array" : "object";
}

/** One type may serve several routes, so an optional member needs to be in only one of their replies. */
const optionalMembers = new Map<ts.Declaration | undefined, string[]>();

function memberMismatches(member: ts.Symbol, place: string): string[] {
  if (member.flags & ts.SymbolFlags.Optional) {
    const declaration = member.declarations?.[0];
    optionalMembers.set(declaration, [...(optionalMembers.get(declaration) ?? []), place]);
    if (!FIELDS.has(place)) return [];
  }
  return mismatches(checker.getTypeOfSymbol(member), place);
}

function partMismatches(type: ts.Type, place: string): string[] {
  if (kindOf(type) === "array") return mismatches(type.getNumberIndexType() ?? assert.fail(place), `${place}[]`);
  if (kindOf(type) !== "object" || UNDESCRIBED.includes(place)) return [];
  return type.getProperties().flatMap((member) => memberMismatches(member, `${place}.${member.name}`));
}

function mismatches(type: ts.Type, place: string): string[] {
  const field = FIELDS.get(place);
  if (!field) return [`${place} is not in the API`];
  if (field.kinds.includes("any") || type.flags & ts.TypeFlags.Unknown) return [];
  const all = type.isUnion() ? type.types : [type];
  const known = all.filter(({ flags }) => !(flags & (ts.TypeFlags.Null | ts.TypeFlags.Undefined)));
  const values = known.flatMap((one) => (one.isStringLiteral() ? [one.value] : []));
  const schema = field.kinds.find((kind) => /^[A-Z]/.test(kind));
  const kinds = schema === undefined ? field.kinds : ["object"];

  const found = known.flatMap((one) =>
    kinds.includes(kindOf(one)) ? partMismatches(one, schema ?? place) : [`${place} is no ${kindOf(one)}`],
  );
  if (field.isNullable && !all.some(({ flags }) => flags & ts.TypeFlags.Null)) found.push(`${place} may be null`);
  if (values.length > 0 && field.values.length > 0 && values.sort().join() !== field.values.sort().join()) {
    found.push(`${place} is one of ${field.values.join(", ")}`);
  }
  return found;
}

test("each field that the page reads is in the API, with the same type", () => {
  const declaration = program.getSourceFile(REPLIES)?.statements.find(ts.isInterfaceDeclaration);
  const uses = checker.getTypeAtLocation(declaration ?? assert.fail()).getProperties();
  assert(uses.length > 0);
  const found = uses.flatMap((use) => mismatches(checker.getTypeOfSymbol(use), use.name.split(" ", 2).join(" ")));
  const nowhere = [...optionalMembers.values()].filter((places) => !places.some((place) => FIELDS.has(place)));
  assert.deepEqual([...new Set(found), ...nowhere.flat().map((place) => `${place} is not in the API`)], []);
});
