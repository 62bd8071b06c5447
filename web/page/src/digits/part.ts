import type { Prediction } from "fusegrad";
import { engine } from "../engine.js";
import { randomDigit } from "../samples/digits.js";
import { Random } from "../samples/random.js";
import { refresher } from "../ui/attempt.js";
import { showBars } from "../ui/bars.js";
import { showConfusions } from "../ui/confusions.js";
import { button, element, find, replaceKeepingFocus } from "../ui/dom.js";
import { acceptFiles } from "../ui/file-drop.js";
import { counted } from "../ui/format.js";
import { showProblem } from "../ui/problem.js";
import { TrainingPanel } from "../ui/training-panel.js";
import type { LabelledDrawing } from "./examples.js";
import { Pad } from "./pad.js";
import { fitted, mnistSize, pictureOf } from "./picture.js";
import type { DigitSource } from "./service.js";
import { thumbnail } from "./thumbnail.js";

const service = engine.digits;
const source = find("#digit-source", HTMLSelectElement);
const drawings: LabelledDrawing[] = [];
const mostBars = 10;
let hasModel = false;

const showExamples = refresher(find("#examples-problem"), async () => {
  const { count, width, height, first } = await service.preview(source.value as DigitSource, 40);
  const shown = count
    ? first
    : drawings.map(({ drawing, label }) => ({ label, picture: pictureOf(drawing, mnistSize) }));
  find("#examples").replaceChildren(
    ...shown.map(({ picture, label }) => element("li", "", thumbnail(picture), label)),
  );
  find("#examples-summary").textContent =
    (count ? `${counted(count, "picture")} of ${width} × ${height} pixels, and ` : "") +
    `${counted(drawings.length, "drawing")} of yours.` +
    (drawings.length ? " It trains on bent copies of each, so the test is easy on those." : "");
});

function showDrawings(): void {
  const items = drawings.map(({ drawing, label }, position) => {
    const remove = (): void => {
      drawings.splice(position, 1);
      showDrawings();
      if (drawings.length === 0) find("#add-drawing").focus();
    };
    const item = button("", remove, thumbnail(pictureOf(drawing, mnistSize)), label);
    item.title = item.ariaLabel = `Remove this ${label}`;
    return element("li", "", item);
  });
  replaceKeepingFocus(find("#drawings"), items);
  showExamples();
}

function showPredictions(predictions: Prediction[]): void {
  const ranked = predictions.toSorted((a, b) => b.probability - a.probability);
  showBars(find("#digit-bars"), ranked.length > mostBars ? ranked.slice(0, mostBars) : predictions);
  // It is a live region, so it is written only when it changes.
  const guess = ranked[0]?.label ?? "?";
  if (find("#guess").textContent !== guess) find("#guess").textContent = guess;
}

const recognize = refresher(find("#drawing-problem"), async () => {
  const { picture, predictions } =
    hasModel && pad.drawing.length
      ? await service.recognize(pad.drawing)
      : { picture: pictureOf(pad.drawing, mnistSize), predictions: [] };
  thumbnail(picture, find("#seen", HTMLCanvasElement));
  showPredictions(predictions);
});

const pad: Pad = new Pad(find("#pad", HTMLCanvasElement), recognize);

function setUpDrawing(): void {
  const label = find("#drawing-label", HTMLSelectElement);
  const digits = [...Array(10).keys()];
  const random = new Random(Date.now());
  label.append(...digits.map((digit) => new Option(String(digit))));
  find("#clear-pad").addEventListener("click", () => pad.show([]));
  find("#random-digit").addEventListener("click", () => {
    pad.show(fitted(randomDigit(random.pick(digits), random), 70, [50, 50]));
  });
  find("#add-drawing").addEventListener("click", () => {
    if (pad.drawing.length === 0)
      return showProblem(find("#drawing-problem"), "Draw a digit first.");
    drawings.push({ drawing: pad.drawing, label: label.value });
    pad.show([]);
    showDrawings();
  });
}

export function setUpDigits(): void {
  source.addEventListener("change", showExamples);
  acceptFiles(find("#idx-files", HTMLInputElement), find("#examples-problem"), async (files) => {
    const missing = await service.addFiles(files);
    if (missing) {
      find("#examples-summary").textContent = missing;
      return;
    }
    find('[value="files"]', HTMLOptionElement, source).disabled = false;
    source.value = "files";
    showExamples();
  });
  new TrainingPanel(find("#digits-training"), {
    service,
    fileName: "digits.safetensors",
    train: (steps, listener) =>
      service.train(source.value as DigitSource, drawings, steps, listener),
    onModel(summary) {
      hasModel = true;
      showConfusions(find("#digits-confusions"), summary);
      recognize();
    },
  });
  setUpDrawing();
  showExamples();
}
