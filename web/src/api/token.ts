import type { Problem } from "./problem";

// The token stays with this tab. It is never a cookie, so no other site can make the browser send it.
const STORAGE_KEY = "etwlens-token";

const listeners: ((reason?: Problem) => void)[] = [];

export function token(): string | null {
  return sessionStorage.getItem(STORAGE_KEY);
}

export function signIn(value: string): void {
  sessionStorage.setItem(STORAGE_KEY, value);
  for (const listener of listeners) listener();
}

export function signOut(reason?: Problem): void {
  sessionStorage.removeItem(STORAGE_KEY);
  for (const listener of listeners) listener(reason);
}

export function onTokenChange(listener: (reason?: Problem) => void): void {
  listeners.push(listener);
}
