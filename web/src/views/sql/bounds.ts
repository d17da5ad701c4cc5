// Strings, quoted names and comments come first, so that what is inside them is passed over.
const QUOTED_OR_BOUND = /'[^']*'|"[^"]*"|--.*|\/\*[^]*?\*\/|:(from|to)\b/g;

/** Puts the range's ends in place of :from and :to. The API has no such parameters. */
export function withBounds(sql: string, span: { from: number; to: number }): string {
  return sql.replace(QUOTED_OR_BOUND, (text, end?: "from" | "to") =>
    end === undefined ? text : span[end] < 0 ? `(${span[end]})` : String(span[end]),
  );
}
