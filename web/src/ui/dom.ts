export type Child = Node | string | number | null | undefined | false | readonly Child[];

/** `true` sets an attribute without a value; `false` and null leave it out. */
type Attributes = Readonly<Record<string, string | number | boolean | null>>;

function nodes(child: Child): (Node | string)[] {
  if (child === null || child === undefined || child === false) return [];
  if (typeof child === "number") return [String(child)];
  return typeof child === "string" || child instanceof Node ? [child] : child.flatMap(nodes);
}

export function fill(parent: Element, ...children: Child[]): void {
  const fragment = new DocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  parent.replaceChildren(fragment);
}

function configure<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, children);
  return element;
}

/** Makes an element. A string among the children becomes a text node, so nothing from a trace is parsed as markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return configure(document.createElement(tag), attributes, children);
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]): SVGElement {
  return configure(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: string, action: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}
