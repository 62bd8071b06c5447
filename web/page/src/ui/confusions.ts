// How well a classifier did on the examples that were held out.
import type { Assessment } from "fusegrad";
import type { Summary } from "../worker/trainer.js";
import { element, shade } from "./dom.js";
import { counted, percent } from "./format.js";
import { heatTable } from "./heat-table.js";

type Confusions = Assessment["confusions"];

const mostInMatrix = 10;
const mostInList = 10;

function matrix(labels: readonly string[], confusions: Confusions): HTMLElement {
  const worst = confusions[0]?.count ?? 1;
  const caption = "Each row is the true label, and each column is what it guessed.";
  const table = heatTable(labels, caption, (row, column) => {
    if (row === column) return element("td", "diagonal", "✓");
    const count = confusions.find(
      ({ actual, predicted }) => actual === labels[row] && predicted === labels[column],
    )?.count;
    return shade(element("td", "", count ? String(count) : ""), (0.6 * (count ?? 0)) / worst);
  });
  table.classList.add("confusions");
  table.classList.toggle(
    "wordy",
    labels.some((label) => label.length > 2),
  );
  return table;
}

function worstList(confusions: Confusions): HTMLElement {
  const rows = confusions.slice(0, mostInList).map(({ actual, predicted, count }) => {
    const pair = [element("b", "", actual), " taken for ", element("b", "", predicted)];
    return element(
      "li",
      "",
      element("span", "", ...pair),
      element("span", "", counted(count, "time")),
    );
  });
  return element("ol", "worst", ...rows);
}

export function showConfusions(place: HTMLElement, { labels = [], assessment }: Summary): void {
  if (!assessment) return place.replaceChildren();
  const { accuracy = 0, examples, confusions } = assessment;
  place.replaceChildren(
    element(
      "p",
      "accuracy",
      element("b", "", percent(accuracy)),
      ` right, of ${counted(examples, "example")}`,
    ),
    element(
      "p",
      "hint",
      "A tenth of the examples is kept out of training for this test, unless there are fewer than 20. ",
      confusions.length ? "The numbers count its mistakes." : "It made no mistakes.",
    ),
    labels.length <= mostInMatrix ? matrix(labels, confusions) : worstList(confusions),
  );
}
