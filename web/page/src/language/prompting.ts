// The prompt, and the three views that follow it.
import { proxy } from "comlink";
import { engine } from "../engine.js";
import { attempt, refresher } from "../ui/attempt.js";
import { showBars } from "../ui/bars.js";
import { element, find } from "../ui/dom.js";
import { visible } from "../ui/format.js";
import { AttentionView } from "./attention-view.js";

const service = engine.language;
const prompt = find("#prompt", HTMLTextAreaElement);
const problem = find("#prompt-problem");

function setUpWriting(): void {
  const temperature = find("#temperature", HTMLInputElement);
  const showTemperature = (): void => {
    find("#temperature-value").textContent = temperature.valueAsNumber.toFixed(1);
  };
  temperature.addEventListener("input", showTemperature);
  showTemperature();

  const trigger = find("#write");
  let isWriting = false;
  const write = async (): Promise<void> => {
    const written = new Text();
    find("#completion").replaceChildren(element("b", "", prompt.value), written);
    isWriting = true;
    trigger.textContent = "Stop writing";
    try {
      await service.write(
        prompt.value,
        temperature.valueAsNumber,
        proxy((piece) => written.appendData(piece)),
      );
    } finally {
      isWriting = false;
      trigger.textContent = "Write";
    }
  };
  trigger.addEventListener(
    "click",
    () => void (isWriting ? service.stopWriting() : attempt(problem, write)),
  );
}

function offerNumbers(select: HTMLSelectElement, count: number): void {
  if (select.length === count) return;
  const chosen = Math.min(select.selectedIndex, count - 1);
  select.replaceChildren(...Array.from({ length: count }, (_, i) => new Option(String(i + 1))));
  select.selectedIndex = chosen;
}

/** Gives a function to call when the model has changed. */
export function setUpPrompting(): () => void {
  const layer = find("#layer", HTMLSelectElement);
  const head = find("#head", HTMLSelectElement);
  const attention = new AttentionView();

  const inspect = refresher(problem, async () => {
    const insight = await service.inspect(prompt.value, layer.selectedIndex, head.selectedIndex);
    const { next, unknown } = insight;
    offerNumbers(layer, insight.layers);
    offerNumbers(head, insight.heads);
    attention.show(insight);
    find("#unknown-characters").textContent =
      unknown && `It skips what was not in its training text: ${unknown}`;
    const bars = next.map(({ label, probability }) => ({ label: visible(label), probability }));
    showBars(find("#next-tokens"), bars, (position) => {
      prompt.value += next[position]!.label;
      inspect();
    });
  });
  for (const control of [prompt, layer, head]) control.addEventListener("input", inspect);
  setUpWriting();

  return () => {
    for (const group of document.querySelectorAll(".needs-model"))
      group.removeAttribute("disabled");
    inspect();
  };
}
