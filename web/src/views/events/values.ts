import type { Event, Value } from "../../api/types";

export function valueText(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(valueText).join(", ")}]`;
  if (value === null || typeof value !== "object") return String(value);
  const members = Object.entries(value).map(([name, member]) => `${name}: ${valueText(member)}`);
  return `{${members.join(", ")}}`;
}

/** Each field as text, with what the schema calls its value. */
export function fieldTexts({ fields, labels }: Pick<Event, "fields" | "labels">): [name: string, text: string][] {
  const labelOf = new Map(Object.entries(labels ?? {}));
  return Object.entries(fields).map(([name, value]) => {
    const text = value === "" ? '""' : valueText(value);
    const label = labelOf.get(name);
    return [name, label === undefined ? text : `${label} (${text})`];
  });
}
