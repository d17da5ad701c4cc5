export function hash(text: string): number {
  let value = 0;
  for (let index = 0; index < text.length; index++) value = (Math.imul(value, 31) + text.charCodeAt(index)) | 0;
  return value >>> 0;
}

/** A short stand-in for `text` in the URL. */
export function fingerprint(text: string): string {
  return hash(text).toString(36);
}
