import { everyItem } from "../../api/call";
import { actionButton, exportButtons } from "../../ui/actions";
import { paneWithTools, split, titledPane } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { bytes, count, dateTime, plural } from "../../ui/format";
import { badge, placeholder, prose } from "../../ui/notes";
import { Panel } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import type { ServicePage } from "../view";
import * as api from "./api";
import { ACTION_TITLES, firingTable, valueText } from "./firings";
import { ruleForm } from "./form";

function ruleCell({ name, origin, enabled, definition, sql }: api.Rule): Child {
  const settings = Object.entries(definition.with ?? {}).map(([setting, value]) => `${setting} ${value}`);
  const actions = Object.entries(ACTION_TITLES).filter(([action]) => definition.actions?.[action as keyof api.Actions]);
  const condition = definition.when?.trim() === sql ? "SQL" : [definition.when, ...settings].join(", ");
  const summary = [`${condition} on ${definition.trace ?? ""}`, ...actions.map(([, title]) => title)].join(" · ");
  return [
    h("strong", {}, name),
    !enabled && badge("warning", "Disabled"),
    origin === "configuration" && badge("info", "Configured"),
    h("details", {}, h("summary", { class: "quiet" }, summary), h("pre", {}, sql)),
  ];
}

function checkCell({ disabled_reason: disabled, last_check: check, unchecked_events: unchecked }: api.Rule): Child {
  return [
    prose(disabled ?? check?.reason ?? "It has not been checked yet."),
    check && h("p", { class: "quiet" }, dateTime(check.time)),
    unchecked > 0 && h("p", { class: "quiet" }, `${plural(unchecked, "event")} expired before a check.`),
  ];
}

function buttons({ name, enabled, origin }: api.Rule, onChange: () => void): Child {
  const named = (label: string, work: () => Promise<unknown>) => {
    const element = actionButton(label, () => work().finally(onChange), "plain");
    element.setAttribute("aria-label", `${label} ${name}`);
    return element;
  };
  const remove = async () => {
    if (confirm(`Delete ${name}? Its firings and the traces that it made stay.`)) await api.deleteRule(name).load();
  };
  return [
    named(enabled ? "Disable" : "Enable", () => api.switchRule(name, enabled ? "disable" : "enable").load()),
    origin === "api" && named("Delete", remove),
  ];
}

function ruleTable(signal: AbortSignal, rules: api.Rule[], onChange: () => void): Child {
  const columns: Column<api.Rule>[] = [
    { title: "Rule", cell: ruleCell },
    { title: "Last check", cell: checkCell },
    { title: "Value", width: "8em", kind: "number", cell: (rule) => valueText(rule.last_check?.value ?? null) },
    { title: "Fired", width: "4.5em", kind: "number", cell: (rule) => count(rule.firings) },
    { title: "On disk", width: "6.5em", kind: "number", cell: (rule) => rule.bytes > 0 && bytes(rule.bytes) },
    { title: "Change", width: "11.5em", kind: "number", cell: (rule) => buttons(rule, onChange) },
  ];
  return rules.length === 0
    ? placeholder("No rules yet", "A rule watches a recording, and keeps the evidence of a fault while nobody looks.")
    : table(signal, { label: "Rules", columns }, rules);
}

function rulesPage(signal: AbortSignal): Child {
  const reload = () => rules.reload();
  const rules: Panel<api.Rule[]> = new Panel(
    signal,
    () => everyItem(api.rules()),
    (items, content) => ruleTable(content, items, reload),
  ).poll();
  const firings = new Panel(signal, api.firings, firingTable).poll();
  return split(
    h(
      "div",
      { class: "column" },
      paneWithTools("Defined rules", curlButton(api.rules), rules.element),
      paneWithTools("Firings", [curlButton(api.firings), exportButtons(api.firings)], firings.element),
    ),
    h("div", { class: "column side" }, titledPane("New rule", ruleForm(signal, reload))),
  );
}

export const RULES_PAGE: ServicePage = { name: "rules", title: "Rules", draw: rulesPage };
