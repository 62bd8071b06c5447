import { find } from "./dom.js";

/** Each part is set up when it is first shown. The address's hash names the one in view. */
export function setUpTabs(parts: Record<string, () => void>): void {
  const names = Object.keys(parts);
  const waiting = new Map(Object.entries(parts));
  const tabOf = (name: string): HTMLElement => find(`#${name}-tab`);

  const show = (chosen: string): void => {
    for (const name of names) {
      tabOf(name).ariaSelected = String(name === chosen);
      tabOf(name).tabIndex = name === chosen ? 0 : -1;
      find(`#${name}`).hidden = name !== chosen;
    }
    waiting.get(chosen)?.();
    waiting.delete(chosen);
  };
  // With the slash it names no element, so the browser does not scroll past the tabs.
  const choose = (name: string): void => {
    history.replaceState(null, "", `#/${name}`);
    show(name);
    tabOf(name).focus();
  };
  const followAddress = (): void =>
    show(names.find((name) => location.hash === `#/${name}`) ?? names[0]!);

  names.forEach((name, position) => {
    const targets: Record<string, number> = {
      ArrowLeft: position - 1,
      ArrowRight: (position + 1) % names.length,
      Home: 0,
      End: -1,
    };
    tabOf(name).addEventListener("click", () => choose(name));
    tabOf(name).addEventListener("keydown", (event) => {
      const target = targets[event.key];
      if (target === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(names.at(target)!);
    });
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}
