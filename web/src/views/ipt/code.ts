// Supplying the code that a decode lacks.

import { everyItem } from "../../api/call";
import { Problem } from "../../api/problem";
import * as routes from "../../api/routes";
import type { Trace } from "../../api/types";
import { firstBytes, upload } from "../../api/upload";
import { go, linkWith, param } from "../../place";
import { Choice } from "../../ui/choices";
import { bindParam, labelled, option, select } from "../../ui/controls";
import { button, type Child, h } from "../../ui/dom";
import { dropTarget } from "../../ui/drop_target";
import { plural } from "../../ui/format";
import { panel, switcher } from "../../ui/regions";
import type { Gap } from "./api";
import { NEW_PATH, type Path } from "./path";

const PE_SIGNATURE = "MZ";
const ADDRESS = /^(?:0x)?([\da-f]{1,16})$/i;
const IMPORT_OPTIMIZATION = new Choice("import_optimization", "Import optimization", {
  auto: "Try both",
  on: "On",
  off: "Off",
});

const placements = () => param("image")?.split(",") ?? [];
const place = (list: string[]) => go(linkWith({ image: [...new Set(list)].join(), ...NEW_PATH }));

/** Also takes WinDbg's form, with a backtick between the halves. */
function parseBase(text: string): string | null {
  if (text.trim() === "") return null;
  const digits = ADDRESS.exec(text.trim().replace("`", ""))?.[1];
  if (digits === undefined) throw new Problem("The base is not an address.", "Write it in hex, such as 0x401000.");
  return `0x${digits.toLowerCase()}`;
}

/** Returns the file's placement as the API takes it: ARTIFACT, or ARTIFACT@BASE. */
async function addCode(signal: AbortSignal, file: File, base: string | null): Promise<string> {
  const isImage = (await firstBytes(file, PE_SIGNATURE.length)) === PE_SIGNATURE;
  if (!isImage && base === null) {
    throw new Problem(`${file.name} is not a PE image.`, "To use it as flat code, enter its base and add it again.");
  }
  const { id } = await upload(routes.addArtifact({ name: file.name, kind: isImage ? null : "code" }), file, signal);
  return base === null ? id : `${id}@${base}`;
}

/** For code that no key names. The URL lists it, as the service would not know where it belongs. */
export function anyCodeTarget(signal: AbortSignal, path: Path): HTMLElement {
  const base = h("input", { type: "text", placeholder: "Only for flat code", spellcheck: "false" });
  const take = async (files: File[]) => {
    const added: string[] = [];
    for (const file of files) added.push(await addCode(signal, file, parseBase(base.value)));
    if (signal.aborted) return;
    place([...placements(), ...added]);
    if (!signal.aborted) path.reload();
  };
  const fields = labelled("Base", base, "inline");
  return dropTarget(signal, { prompt: "Drop an image or flat code here", pick: "Add code…", fields, take });
}

/** For the image with one key, which the service then finds by itself. */
export function imageTarget(signal: AbortSignal, path: Path, module: string, key: string): HTMLElement {
  const take = async (files: File[]) => {
    const keys: (string | null)[] = [];
    for (const file of files) keys.push((await upload(routes.addArtifact({ name: file.name }), file, signal)).key);
    if (!keys.some((found) => found?.toLowerCase() === key.toLowerCase())) {
      const detail = `That is not the ${module} that ran: its key is ${keys[0] ?? "unknown"}, and not ${key}.`;
      throw new Problem(detail, "Take the file from the traced machine, or from a symbol server.");
    }
    if (!signal.aborted) path.reload();
  };
  return dropTarget(signal, { prompt: ["Drop ", h("code", {}, module), " here"], pick: "Add code…", take });
}

/** What would close a gap: a place for the missing file, or else the remedy in words. */
export function gapTarget(signal: AbortSignal, path: Path, { reason, module, key }: Gap): HTMLElement | null {
  if (reason !== "missing_module") return null;
  return module !== null && key !== null ? imageTarget(signal, path, module, key) : anyCodeTarget(signal, path);
}

function dumpSelect(signal: AbortSignal): HTMLElement {
  const draw = (traces: Trace[], content: AbortSignal) => {
    const dumps = traces.filter(({ kind }) => kind === "dump").map(({ id, name }) => option(id, name));
    const control = select(content, [option("", "None"), dumps], bindParam("dump", NEW_PATH));
    return labelled("Code from a dump", control, "inline");
  };
  return panel(signal, () => everyItem(routes.traces()), draw);
}

/** The choices that a decode may refuse, which must stay in sight when it does. */
export function codeChoices(signal: AbortSignal): Child {
  const placed = switcher(
    signal,
    () => placements().length,
    (count) => count > 0 && button(`Take out ${plural(count, "added file")}`, () => place([])),
  );
  const controls = [dumpSelect(signal), IMPORT_OPTIMIZATION.select(signal, NEW_PATH), placed];
  return h("footer", { class: "toolbar compact" }, controls);
}
