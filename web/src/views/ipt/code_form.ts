import { Problem } from "../../api/problem";
import * as routes from "../../api/routes";
import { firstBytes, upload } from "../../api/upload";
import { go, linkWith, param } from "../../place";
import { filePicker, labelled } from "../../ui/controls";
import { button, fill, h } from "../../ui/dom";
import { plural } from "../../ui/format";
import { problemNote } from "../../ui/notes";
import { switcher } from "../../ui/regions";
import { CURSOR_PARAM } from "./listings";

const PE_SIGNATURE = "MZ";
const ADDRESS = /^(?:0x)?([\da-f]{1,16})$/i;

const placements = () => param("image")?.split(",") ?? [];
const place = (list: string[]) => go(linkWith({ image: [...new Set(list)].join(), [CURSOR_PARAM]: null }));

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

/** Uploads the code that a decode lacks. The URL lists it, as not every file is found by its key. */
export function codeForm(signal: AbortSignal, onAdded: () => void): HTMLElement {
  const base = h("input", { type: "text", placeholder: "Only for flat code", spellcheck: "false" });
  const outcome = h("div", { "aria-live": "polite" });
  const add = async (files: File[]) => {
    fill(outcome, h("p", { class: "placeholder loading" }, "Uploading…"));
    const added: string[] = [];
    for (const file of files) added.push(await addCode(signal, file, parseBase(base.value)));
    if (signal.aborted) return;
    fill(outcome);
    base.value = "";
    place([...placements(), ...added]);
    onAdded();
  };
  const picker = filePicker("Add code…", (files) => {
    add(files).catch((failure: unknown) => signal.aborted || fill(outcome, problemNote(failure)));
  });
  const placed = switcher(
    signal,
    () => placements().length,
    (count) => count > 0 && button(`Take out ${plural(count, "added file")}`, () => place([])),
  );
  return h("footer", {}, outcome, h("div", { class: "toolbar" }, picker, labelled("Base", base, "inline"), placed));
}
