import { everyItem, together } from "../../api/call";
import * as routes from "../../api/routes";
import * as service from "../../api/service";
import type { Preset } from "../../api/service";
import type { Trace } from "../../api/types";
import { actionButton } from "../../ui/actions";
import { labelled, option } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, fill, h } from "../../ui/dom";
import { count, plural } from "../../ui/format";
import { caveats, note, problemNote } from "../../ui/notes";
import { panel } from "../../ui/regions";
import * as api from "./api";
import { ACTION_TITLES, detailsText, momentLink, valueText } from "./firings";

const OWN_SQL = "SQL";
const EXAMPLE_SQL = "SELECT ts, process, pid FROM events\nWHERE name = 'Process/Stop' AND fields ->> 'ExitStatus' != 0";

/** Some controls, and what they say at the moment. */
interface Part<Value> {
  element: Child;
  read: () => Value;
}

/** An empty one says nothing, which leaves the API's default. */
function textField(label: string, value: string | null, hint: string | null = null): Part<string | undefined> {
  const input = h("input", { type: "text", value, title: hint, spellcheck: "false", autocomplete: "off" });
  return { element: labelled(label, input, "narrow"), read: () => input.value.trim() || undefined };
}

function choiceField(label: string, options: Child): Part<string> {
  const select = h("select", {}, options);
  return { element: labelled(label, select), read: () => select.value };
}

const plainOptions = (names: string[]) => names.map((name) => option(name, name));
const row = (...parts: Part<unknown>[]) =>
  h(
    "div",
    { class: "toolbar" },
    parts.map(({ element }) => element),
  );

function readyCondition({ name, description, with: settings }: api.ReadyCondition): Part<api.Condition> {
  const fields = settings.map((one) => ({ name: one.name, ...textField(one.name, one.default, one.description) }));
  const given = () => fields.flatMap((field) => (field.read() ? [[field.name, field.read() ?? ""] as const] : []));
  return {
    element: [h("p", { class: "quiet" }, description), row(...fields)],
    read: () => ({ when: name, with: Object.fromEntries(given()) }),
  };
}

function sqlCondition(): Part<api.Condition> {
  const sql = h("textarea", { rows: 5, spellcheck: "false", "aria-label": "Condition" }, EXAMPLE_SQL);
  const span = textField("Window", "5s", "How far from its ts the events of a row may lie.");
  return {
    element: [h("p", { class: "quiet" }, "It fires at the ts of each row."), sql, row(span)],
    read: () => ({ when: sql.value, window: span.read() }),
  };
}

function conditionPart(ready: api.ReadyCondition[]): Part<api.Condition> {
  const own = sqlCondition();
  const parts = new Map(ready.map((one) => [one.name, readyCondition(one)]));
  const kind = h("select", {}, plainOptions([...parts.keys(), OWN_SQL]));
  const chosen = () => parts.get(kind.value) ?? own;
  const settings = h("div", {}, chosen().element);
  kind.addEventListener("change", () => fill(settings, chosen().element));
  return { element: [h("div", { class: "toolbar" }, labelled("When", kind)), settings], read: () => chosen().read() };
}

function action<Value>(
  name: keyof api.Actions,
  read: () => Value,
  ...fields: Part<unknown>[]
): Part<Value | undefined> {
  const box = h("input", { type: "checkbox", checked: name === "keep" });
  const settings = row(...fields);
  const update = () => (settings.hidden = !box.checked || fields.length === 0);
  box.addEventListener("change", update);
  update();
  return {
    element: [h("label", { class: "choice" }, box, ACTION_TITLES[name]), settings],
    read: () => (box.checked ? read() : undefined),
  };
}

function actionsPart(presets: Preset[], webhooks: string[]): Part<api.Actions> {
  const [before, after, length] = [textField("Before", "30s"), textField("After", "10s"), textField("Duration", "10s")];
  const preset = choiceField("Preset", plainOptions(presets.map(({ name }) => name)));
  const target = choiceField("Post to", plainOptions(webhooks));
  const keep = action("keep", () => ({ before: before.read(), after: after.read() }), before, after);
  const record = action("record", () => ({ profile: preset.read(), duration: length.read() }), preset, length);
  const snapshot = action("heap_snapshot", () => true);
  const dump = action("dump", () => true);
  const webhook = action("webhook", target.read, target);
  return {
    element: [keep.element, record.element, snapshot.element, dump.element, webhooks.length > 0 && webhook.element],
    read: () => ({
      keep: keep.read(),
      record: record.read(),
      heap_snapshot: snapshot.read(),
      dump: dump.read(),
      webhook: webhook.read(),
    }),
  };
}

function dryRunResult(trace: string, result: api.DryRun): Child {
  const heldBack = result.held_back > 0 ? ` The cool-down held back ${count(result.held_back)} more.` : "";
  const highest = result.highest_value === null ? "" : ` The highest value was ${valueText(result.highest_value)}.`;
  const lines = result.items.map((one) => h("li", {}, momentLink(trace, one), ` ${detailsText(one)}`));
  const summary = `It would have fired ${plural(result.firings, "time")}.${heldBack}${highest}`;
  return [caveats(result), note("info", h("strong", {}, summary), h("ul", {}, lines))];
}

function form(choices: api.Choices, presets: Preset[], traces: Trace[], onAdded: () => void): HTMLElement {
  // By name, which the next trace of a session has too.
  const recording = traces.filter(({ state }) => state === "recording").map((trace) => trace.name);
  const name = textField("Name", null, "Letters, digits, - and _.");
  const watched = choiceField("Watch", plainOptions(["live", ...recording]));
  const condition = conditionPart(choices.conditions);
  const actions = actionsPart(presets, choices.webhooks);
  const limits = [
    textField("Cool-down", "1m"),
    textField("Most firings", "100"),
    textField("Most disk", "1GB"),
  ] as const;
  const [cooldown, maxFirings, maxBytes] = limits;
  const tried = choiceField(
    "Try on",
    traces.map((trace) => option(trace.id, trace.name)),
  );

  const outcome = h("div", { role: "status" });
  const show = (work: () => Promise<Child>) => async () =>
    fill(outcome, await work().catch((failure: unknown) => problemNote(failure)));
  const call = () =>
    api.addRule({
      name: name.read() ?? "",
      trace: watched.read(),
      ...condition.read(),
      actions: actions.read(),
      cooldown: cooldown.read(),
      max_firings: maxFirings.read(),
      max_bytes: maxBytes.read(),
    });
  const add = async () => {
    const rule = await call().load();
    onAdded();
    return note("good", `The rule ${rule.name} was added.`);
  };
  const tryOut = async () => {
    const trace = tried.read();
    return dryRunResult(trace, await api.dryRun(trace, condition.read(), cooldown.read()).load());
  };
  return h(
    "div",
    { class: "rule-form" },
    row(name, watched),
    condition.element,
    h("div", { role: "group", "aria-label": "Actions" }, actions.element),
    row(...limits),
    traces.length > 0 && h("div", { class: "toolbar" }, tried.element, actionButton("Dry run", show(tryOut))),
    h("div", { class: "toolbar" }, actionButton("Add rule", show(add), "primary"), curlButton(call)),
    outcome,
  );
}

/** It is drawn once, so that nothing takes back a half-made rule. */
export function ruleForm(signal: AbortSignal, onAdded: () => void): HTMLElement {
  const source = () => together(api.choices(), service.profiles(), everyItem(routes.traces()));
  return panel(signal, source, ([choices, { presets }, traces]) => form(choices, presets, traces, onAdded));
}
