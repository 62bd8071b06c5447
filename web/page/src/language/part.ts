import { engine } from "../engine.js";
import { element, find } from "../ui/dom.js";
import { acceptFiles, type SomeFiles } from "../ui/file-drop.js";
import { whole } from "../ui/format.js";
import { TrainingPanel } from "../ui/training-panel.js";
import { setUpPrompting } from "./prompting.js";
import { sizes, type ModelSize, type SizeName } from "./sizes.js";
import { setUpTextSource } from "./text-source.js";

const service = engine.language;
const firstSize: SizeName = "micro";

export function setUpLanguage(): void {
  const currentText = setUpTextSource();
  const sizeChoice = find("#size", HTMLSelectElement);
  const size = (): ModelSize => sizes[sizeChoice.value as SizeName];
  const samples = find("#samples");
  let areSamplesOld = false;

  const panel = new TrainingPanel(find("#language-training"), {
    service,
    fileName: "language-model.safetensors",
    train(steps, listener) {
      areSamplesOld = true;
      return service.train(currentText(), size(), steps, listener);
    },
    onModel: setUpPrompting(),
    onSample(step, text) {
      if (areSamplesOld) samples.replaceChildren();
      areSamplesOld = false;
      samples.prepend(element("li", "", element("b", "", `Step ${whole(step)}`), text));
    },
  });

  const showSize = (): void => {
    find("#size-summary").textContent = size().advice;
    panel.steps.valueAsNumber = size().steps;
  };
  for (const [value, { name, parameters }] of Object.entries(sizes))
    sizeChoice.add(new Option(`${name}: about ${parameters} parameters`, value));
  sizeChoice.value = firstSize;
  sizeChoice.addEventListener("change", showSize);
  showSize();

  const modelInput = find("#model-file", HTMLInputElement);
  const open = async ([file]: SomeFiles): Promise<void> => {
    panel.showOpened(await service.open(file), file.name);
    samples.replaceChildren();
  };
  acceptFiles(modelInput, find("#model-problem"), open, modelInput.parentElement!);
}
