import { download } from "../../api/download";
import type { Frame } from "../../api/types";
import { follow, go, linkWith, param } from "../../place";
import { actionButton, report } from "../../ui/actions";
import { pager } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { type Child, fill, h } from "../../ui/dom";
import { count, duration, words } from "../../ui/format";
import { sourceLine } from "../../ui/frames";
import { badge, badges, placeholder, prose } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { heading, KEY_STEPS, showClippedText } from "../../ui/table";
import type { CallRow } from "./api";
import { type Branch, CallModel } from "./call_model";
import { gapTarget } from "./code";
import { chosenStep, type Path } from "./path";

const INDENT_PIXELS = 12;
/** Deeper calls are indented no further, or their names would leave the pane. */
const MAX_INDENTS = 16;
const VIA_NAMES: Partial<Record<CallRow["via"], string>> = {
  jump: "jump",
  interrupt: "interrupt",
  system_call: "system call",
  resume: "resumed",
};
const HEADINGS = [
  { title: "Function" },
  { title: "Instr.", width: "5.2em", kind: "number" },
  { title: "Time", width: "5.6em", kind: "number" },
] as const;

function indented(depth: number, attributes: Record<string, string | number | null>, ...content: Child[]) {
  const cell = h("td", attributes, content);
  cell.style.paddingLeft = `${4 + Math.min(depth, MAX_INDENTS) * INDENT_PIXELS}px`;
  return cell;
}

/** The module is named only where it changes. */
function callName({ target, via, repeats }: CallRow, caller: Frame | null | undefined): Child {
  const name = target?.symbol ?? target?.address ?? "unknown";
  const [, module, rest] = /^([^!]*!)?(.*)$/s.exec(name) ?? [];
  const viaName = VIA_NAMES[via];
  return [
    target?.module !== caller?.module && h("span", { class: "quiet" }, module),
    target?.function ?? rest,
    repeats > 1 && badge("info", `×${count(repeats)}`),
    viaName && badge("info", viaName),
  ];
}

/** Up and Down choose a call, and Left and Right fold and unfold it. */
class CallTree {
  private readonly body = h("tbody");
  private readonly gapCells = new Map<CallRow, Child>();
  private lines = new Map<Branch, HTMLElement>();
  readonly element: HTMLElement;

  constructor(
    private readonly signal: AbortSignal,
    private readonly path: Path,
    private readonly model: CallModel,
  ) {
    const headings = HEADINGS.map((column) => heading({ ...column, cell: () => null }));
    const grid = h(
      "table",
      { role: "treegrid", "aria-label": "Calls" },
      h("thead", {}, h("tr", {}, headings)),
      this.body,
    );
    grid.addEventListener("mouseover", showClippedText);
    this.element = h("div", { class: "scroll calls" }, grid);
    this.draw();
    follow(signal, () => {
      if (param("node") === null) this.after(model.reveal(chosenStep(path)));
      else this.mark();
    });
  }

  private chosen(): Branch {
    const named = [...this.lines.keys()].find(({ row }) => String(row?.node) === param("node"));
    return named ?? this.model.around(chosenStep(this.path));
  }

  private choose({ row }: Branch): void {
    if (row) go(linkWith({ node: row.node, step: row.first_instruction }), "replace");
  }

  private after(change: Promise<void>): void {
    change.then(() => this.draw()).catch((failure: unknown) => this.signal.aborted || report(failure));
  }

  private toggle(branch: Branch): void {
    if (branch.isOpen) {
      branch.isOpen = false;
      this.draw();
    } else {
      this.after(this.model.open(branch));
    }
  }

  private onKey(event: KeyboardEvent, branch: Branch): void {
    if (event.target !== event.currentTarget || event.altKey) return;
    const branches = [...this.lines.keys()];
    const step = KEY_STEPS.get(event.key);
    const canFold = (branch.row?.descendants ?? 0) > 0;
    if (step !== undefined) {
      this.choose(branches[Math.max(0, Math.min(branches.indexOf(branch) + step, branches.length - 1))] ?? branch);
    } else if (canFold && event.key === (branch.isOpen ? "ArrowLeft" : "ArrowRight")) {
      this.toggle(branch);
    } else if (event.key === "ArrowLeft") {
      this.choose(branch.parent ?? branch);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Kept across redraws, with what has been typed there.
  private gapCell(row: CallRow): Child {
    const gap = row.gap === null ? undefined : this.path.summary.gaps[row.gap];
    const cell =
      this.gapCells.get(row) ??
      h(
        "td",
        { colspan: HEADINGS.length, class: "gap" },
        h("strong", {}, gap ? `Gap: ${words(gap.reason).toLowerCase()}. ` : "Gap"),
        gap && [gap.detail, gapTarget(this.signal, this.path, gap) ?? h("p", {}, prose(gap.remedy))],
      );
    this.gapCells.set(row, cell);
    return cell;
  }

  private callCells(branch: Branch, row: CallRow): Child {
    const fold = h("span", { class: "fold", "aria-hidden": "true" });
    const hidesGap = row.ending === "unknown" && !branch.isOpen && badges(badge("warning", "gap"), " ");
    fold.addEventListener("click", () => row.descendants > 0 && this.toggle(branch));
    const site = row.site && `Called from ${sourceLine(row.site) ?? row.site.symbol ?? row.site.address ?? ""}`;
    return [
      indented(row.depth, { class: "code", title: site }, fold, hidesGap, callName(row, branch.parent?.row?.target)),
      h("td", { class: "number" }, count(row.instructions)),
      h("td", { class: "number" }, row.duration_ns !== null && duration(row.duration_ns)),
    ];
  }

  private line(branch: Branch, row: CallRow): HTMLElement {
    const attributes = {
      class: row.ending === "open" ? "on-stack" : null,
      "aria-level": row.depth + 1,
      "aria-expanded": row.descendants > 0 && String(branch.isOpen),
    };
    const line = h("tr", attributes, row.via === "gap" ? this.gapCell(row) : this.callCells(branch, row));
    line.addEventListener("click", () => this.choose(branch));
    line.addEventListener("keydown", (event) => this.onKey(event, branch));
    this.lines.set(branch, line);
    return line;
  }

  private moreLine(branch: Branch): HTMLElement {
    const more = actionButton("Show later calls", () => this.model.fetchMore(branch).then(() => this.draw()));
    return h("tr", {}, indented((branch.row?.depth ?? -1) + 2, { colspan: HEADINGS.length }, more));
  }

  private linesBelow(branch: Branch): Child {
    if (!branch.isOpen) return null;
    const below = branch.children.map((child) => child.row && [this.line(child, child.row), this.linesBelow(child)]);
    return [below, branch.rest !== null && this.moreLine(branch)];
  }

  private draw(): void {
    const hadFocus = this.body.matches(":has(> :focus)");
    this.lines = new Map();
    fill(this.body, this.linesBelow(this.model.top));
    this.mark(hadFocus);
  }

  private mark(hadFocus = this.body.matches(":has(> :focus)")): void {
    const chosen = this.lines.get(this.chosen());
    const stop = chosen ?? this.body.firstElementChild;
    for (const line of this.lines.values()) {
      line.setAttribute("aria-selected", String(line === chosen));
      line.tabIndex = line === stop ? 0 : -1;
    }
    if (hadFocus) chosen?.focus({ preventScroll: true });
    requestAnimationFrame(() => chosen?.scrollIntoView({ block: "nearest" }));
  }
}

export function callTree(signal: AbortSignal, path: Path): Child {
  const load = async () => {
    const model = new CallModel(path.calls, signal);
    await model.start();
    await model.reveal(chosenStep(path));
    return model;
  };
  const draw = (model: CallModel, content: AbortSignal) =>
    model.top.children.length === 0
      ? placeholder("No calls were decoded", "The trust report says why.")
      : new CallTree(content, path, model).element;
  const save = () => download(path.calls.decode("calls").with({ view: "chrome" }));
  return [
    panel(signal, () => ({ key: "calls", load }), draw),
    pager(
      h("span", { class: "quiet" }, "Bold: on the stack at the end"),
      curlButton(() => path.calls.decode("calls", { format: "text" })),
      actionButton("Perfetto", save, "plain export"),
    ),
  ];
}
