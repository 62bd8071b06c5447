import type { Prediction } from "fusegrad";
import { button, element, replaceKeepingFocus } from "./dom.js";
import { percent } from "./format.js";

/** With `onChoose`, each bar is a button. */
export function showBars(
  list: HTMLElement,
  predictions: readonly Prediction[],
  onChoose?: (position: number) => void,
): void {
  const rows = predictions.map(({ label, probability }, position) => {
    const share = percent(probability);
    const track = element("span", "track");
    track.style.setProperty("--share", share);
    const cells = [element("span", "name", label), track, element("span", "share", share)];
    return onChoose
      ? element(
          "li",
          "",
          button("bar", () => onChoose(position), ...cells),
        )
      : element("li", "bar", ...cells);
  });
  replaceKeepingFocus(list, rows);
}
