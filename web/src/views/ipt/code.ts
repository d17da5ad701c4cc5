// Supplying the code that a decode lacks.

import { everyItem } from "../../api/call";
import { Problem } from "../../api/problem";
import * as routes from "../../api/routes";
import type { Artifact, Trace } from "../../api/types";
import { firstBytes, upload } from "../../api/upload";
import { go, linkWith, param } from "../../place";
import { Choice } from "../../ui/choices";
import { bindParam, labelled, option, select } from "../../ui/controls";
import { button, type Child, h } from "../../ui/dom";
import { dropTarget } from "../../ui/drop_target";
import { plural } from "../../ui/format";
import { panel, switcher } from "../../ui/regions";
import type { Gap, PathModule } from "./api";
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
    // A file that is listed already would leave the URL as it is.
    if (added.every((one) => placements().includes(one))) path.reload();
    else place([...placements(), ...added]);
  };
  const fields = labelled("Base", base, "inline");
  return dropTarget(signal, { prompt: "Drop an image or flat code here", pick: "Add code…", fields, take });
}

/** For images with known keys, which the service then finds by itself. `wanted` holds each one's name by its key. */
function imageTarget(signal: AbortSignal, path: Path, wanted: ReadonlyMap<string, string>): HTMLElement {
  const take = async (files: File[]) => {
    const added: Artifact[] = [];
    for (const file of files) added.push(await upload(routes.addArtifact({ name: file.name }), file, signal));
    if (!added.some(({ key }) => wanted.has(key ?? ""))) {
      const needed = [...wanted].map(([key, name]) => `${name} with the key ${key}`).join(", ");
      const remedy = `Take ${needed} from the traced machine, or from a symbol server.`;
      throw new Problem(`That is not the build that ran: its key is ${added[0]?.key ?? "unknown"}.`, remedy);
    }
    if (!signal.aborted) path.reload();
  };
  const names = [...wanted.values()].map((name, index) => [index > 0 && ", ", h("code", {}, name)]);
  return dropTarget(signal, { prompt: ["Drop ", names, " here"], pick: "Add code…", take });
}

/** A place for the file that would close a gap, if one would. */
export function gapTarget(signal: AbortSignal, path: Path, { reason, module, key }: Gap): HTMLElement | null {
  if (reason !== "missing_module") return null;
  if (module === null || key === null) return anyCodeTarget(signal, path);
  return imageTarget(signal, path, new Map([[key, module]]));
}

/** Asks for all the missing images at once, as a gap names only the first that the path meets. */
export function missingImages(signal: AbortSignal, path: Path): Child {
  const gaps = path.summary.gaps.filter(({ reason }) => reason === "missing_module");
  const draw = ({ items }: { items: PathModule[] }, content: AbortSignal) => {
    const all = [
      ...gaps,
      ...items.filter(({ code }) => code === "missing").map(({ name, key }) => ({ module: name, key })),
    ];
    const wanted = new Map(all.flatMap(({ module, key }) => (module !== null && key !== null ? [[key, module]] : [])));
    const title = h("strong", {}, `The path lacks ${plural(wanted.size, "image")}.`);
    return (
      wanted.size > 0 &&
      h("div", { class: "note warning missing", role: "note" }, title, imageTarget(content, path, wanted))
    );
  };
  return gaps.length > 0 && panel(signal, () => path.calls.modules(), draw);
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
