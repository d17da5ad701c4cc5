import { onTokenChange, token } from "./api/token";
import { go, linkTo } from "./place";
import { Lifetime } from "./ui/lifetime";
import { shell } from "./views/shell";
import { redeemCode, signInView } from "./views/sign_in";

const CODE_PREFIX = "#code=";

const screen = new Lifetime();

function render(failure?: unknown): void {
  const signal = screen.renew();
  document.body.replaceChildren(token() === null ? signInView(failure) : shell(signal));
}

/** Takes the one-time code of a link from `etwlens open`, leaving it in neither the address bar nor the history. */
function takeCode(): boolean {
  if (!location.hash.startsWith(CODE_PREFIX)) return false;
  const code = location.hash.slice(CODE_PREFIX.length);
  go(linkTo([]), "replace");
  redeemCode(code).catch(render);
  return true;
}

onTokenChange(render);
addEventListener("hashchange", takeCode);
if (!takeCode()) render();
