// Members that hold a provider's or a query's own numbers, which are shown and never computed with.
const EXACT_MEMBERS = new Set(["fields", "extended", "rows"]);

const MAY_HOLD_LARGE_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;

function quoteLargeIntegers(text: string): string {
  return text.replace(STRING_OR_NUMBER, (word) =>
    INTEGER.test(word) && !Number.isSafeInteger(Number(word)) ? `"${word}"` : word,
  );
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function copyExactMembers(from: unknown, to: unknown): void {
  if (!isContainer(from) || !isContainer(to)) return;
  for (const name of Object.keys(to)) {
    if (EXACT_MEMBERS.has(name)) to[name] = from[name];
    else copyExactMembers(from[name], to[name]);
  }
}

/** Like JSON.parse, which rounds integers past 2^53. In an event's fields those become their digits, as text. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (MAY_HOLD_LARGE_INTEGER.test(text)) copyExactMembers(JSON.parse(quoteLargeIntegers(text)), value);
  return value;
}
