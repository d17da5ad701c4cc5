import { type Call, everyItem, type Source } from "../../api/call";
import { canAnswer } from "../../api/open_trace";
import * as routes from "../../api/routes";
import type { OpenTrace, SqlResult, SqlTable, Value } from "../../api/types";
import { follow, go, linkWith, param } from "../../place";
import { range, resolveRange } from "../../range";
import { exportButtons } from "../../ui/actions";
import { pager, pane, split, titledPane } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { button, type Child, h } from "../../ui/dom";
import { duration, plural } from "../../ui/format";
import { placeholder, prose } from "../../ui/notes";
import { Panel, panel, switcher } from "../../ui/regions";
import type { Column } from "../../ui/table";
import { rowsOf, VirtualTable } from "../../ui/virtual_table";
import { valueText } from "../events/values";
import { withBounds } from "./bounds";
import { EXAMPLES } from "./examples";

const MEASURED_ROWS = 200;
const MAX_COLUMN_CHARACTERS = 60;
const MAX_CELL_CHARACTERS = 2000;
const HINT = "Ctrl+Enter runs it. `:from` and `:to` are the ends of the range, in nanoseconds like `ts`.";

interface Answer {
  call: Call<SqlResult>;
  result: SqlResult;
  elapsedMs: number;
}

function answerTo(trace: OpenTrace, sql: string): Source<Answer> {
  return {
    key: JSON.stringify([sql, range()]),
    async load(signal) {
      const call = routes.sql(trace.id, withBounds(sql, await resolveRange(trace.id, signal)));
      const start = performance.now();
      return { call, result: await call.load(signal), elapsedMs: performance.now() - start };
    },
  };
}

function resultColumns({ columns, rows }: SqlResult): Column<Value[]>[] {
  const sample = rows.slice(0, MEASURED_ROWS);
  return columns.map((title, index): Column<Value[]> => {
    const values = sample.map((row) => row[index] ?? null);
    const longest = Math.max(title.length + 1, ...values.map((value) => valueText(value).length));
    return {
      title,
      width: `calc(${Math.min(longest + 1, MAX_COLUMN_CHARACTERS)}ch + 24px)`,
      kind: values.some((value) => typeof value === "number") ? "number" : undefined,
      cell: ({ [index]: value = null }) =>
        value === null ? h("span", { class: "quiet" }, "NULL") : valueText(value).slice(0, MAX_CELL_CHARACTERS),
    };
  });
}

function drawAnswer({ call, result, elapsedMs }: Answer, signal: AbortSignal): Child {
  const spec = { label: "Result", columns: resultColumns(result) };
  const status = `${plural(result.rows.length, "row")} in ${duration(elapsedMs * 1e6)}`;
  return [
    result.rows.length === 0
      ? placeholder("No rows", "Widen the time range, or loosen a condition.")
      : new VirtualTable(signal, spec, rowsOf(result.rows)).element,
    pager(
      h("span", { class: "quiet", role: "status" }, status),
      curlButton(() => call),
      exportButtons(() => call),
    ),
  ];
}

function schema(tables: SqlTable[], insert: (text: string) => void): Child {
  const entries = tables.map(({ name, description, columns }) => {
    const word = (text: string, title: string) => button(text, () => insert(text), { class: "plain code", title });
    const words = columns.map((column) => word(column.name, column.type));
    const about = h("p", { class: "quiet" }, prose(description));
    return h("details", { open: name === "events" }, h("summary", { class: "code" }, name), about, words);
  });
  return h("div", { class: "scroll schema" }, entries);
}

function examples(trace: OpenTrace): HTMLElement {
  const offered = EXAMPLES.filter(({ question }) => question === undefined || canAnswer(trace, question));
  const lines = offered.map(({ title, sql }) =>
    h(
      "li",
      {},
      button(title, () => go(linkWith({ sql })), { class: "plain" }),
    ),
  );
  return h("ul", { class: "examples" }, lines);
}

export function sqlView(signal: AbortSignal, trace: OpenTrace): Child {
  const editor = h("textarea", { "aria-label": "SQL", spellcheck: "false", rows: 6, placeholder: "SELECT …" });
  let applied: string | undefined;
  follow(signal, () => {
    if (applied !== (param("sql") ?? "")) editor.value = applied = param("sql") ?? "";
  });

  let result: Panel<Answer> | undefined;
  const outcome = switcher(
    signal,
    () => param("sql") !== null,
    (hasQuery, content) => {
      result = hasQuery ? new Panel(content, () => answerTo(trace, param("sql") ?? ""), drawAnswer) : undefined;
      return (
        result?.element ??
        placeholder("Ask anything", "Write one SELECT in SQLite's dialect, or start from an example.")
      );
    },
  );
  const run = () => (editor.value === applied ? result?.reload() : go(linkWith({ sql: editor.value })));
  editor.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
  const insert = (text: string) => {
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.focus();
  };

  const actions = pager(button("Run", run, { class: "primary" }), h("span", { class: "quiet" }, prose(HINT)));
  const tables = panel(
    signal,
    () => everyItem(routes.tables(trace.id)),
    (all) => schema(all, insert),
  );
  return split(
    h("div", { class: "column" }, pane("Query", editor, actions), pane("Answer", outcome)),
    h("div", { class: "column side" }, titledPane("Examples", examples(trace)), titledPane("Tables", tables)),
  );
}
