import { element } from "./dom.js";

export function showProblem(place: HTMLElement, error: unknown, ...remedies: Node[]): void {
  const message = error instanceof Error ? error.message : String(error);
  // The library's messages start in lower case, but so may the file names that lead them.
  const sentence = message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  place.replaceChildren(element("div", "problem", element("p", "", sentence), ...remedies));
}
