import { authorization, readReply, request } from "../api/call";
import { Problem } from "../api/problem";
import * as routes from "../api/routes";
import * as service from "../api/service";
import { signIn } from "../api/token";
import { labelled } from "../ui/controls";
import { fill, h } from "../ui/dom";
import { problemNote, prose } from "../ui/notes";

const FITS_A_HEADER = /^[ -~]+$/;

export async function redeemCode(code: string): Promise<void> {
  const { method, url } = routes.signIn();
  const { status, body } = await request(url, { method, body: JSON.stringify({ code }) });
  signIn((readReply(status, body) as { token: string }).token);
}

async function tryToken(pasted: string): Promise<void> {
  const token = pasted.trim();
  if (!FITS_A_HEADER.test(token)) throw new Problem("That is not a token.", "Paste what `etwlens token` prints.");
  const { status, body } = await request(service.status().url, { headers: authorization(token) });
  readReply(status, body);
  signIn(token);
}

/** `failure` is why the last sign-in or call was refused, if one was. */
export function signInView(failure: unknown): HTMLElement {
  document.title = "Sign in · etwlens";
  const outcome = h("div", {}, failure !== undefined && problemNote(failure));
  const input = h("input", { type: "password", autocomplete: "off", required: true, autofocus: true });
  const form = h("form", { class: "toolbar" }, labelled("Token", input, "wide"), h("button", {}, "Sign in"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    tryToken(input.value).catch((refusal: unknown) => fill(outcome, problemNote(refusal)));
  });
  return h(
    "main",
    { class: "sign-in pane" },
    h("h1", {}, "Sign in to etwlens"),
    h("p", {}, "Run this on the machine that the service is on. It opens this page, signed in."),
    h("pre", {}, "etwlens open"),
    h("p", {}, prose("Or paste what `etwlens token` prints. It is kept until this tab closes.")),
    form,
    outcome,
  );
}
