export function find(selector: string): HTMLElement;
export function find<Found>(selector: string, type: new () => Found, within?: ParentNode): Found;
export function find(
  selector: string,
  type: new () => unknown = HTMLElement,
  within: ParentNode = document,
): unknown {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** Strings become text nodes, so what users give is never read as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(
  className: string,
  onClick: () => void,
  ...children: (Node | string)[]
): HTMLButtonElement {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

/** If one of the old buttons had the focus, the new one in its place gets it. */
export function replaceKeepingFocus(parent: HTMLElement, children: readonly Node[]): void {
  const buttons = (): Element[] => [...parent.querySelectorAll("button")];
  const position = buttons().findIndex((old) => old === document.activeElement);
  parent.replaceChildren(...children);
  if (position >= 0)
    ((buttons()[position] ?? buttons().at(-1)) as HTMLElement | undefined)?.focus();
}

/** Colours the background, by a strength from 0 to 1. */
export function shade<Shaded extends HTMLElement>(target: Shaded, strength: number): Shaded {
  target.classList.add("shaded");
  target.classList.toggle("strong", strength > 0.65);
  target.style.setProperty("--strength", strength.toFixed(3));
  return target;
}
