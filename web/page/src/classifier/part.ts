import { engine } from "../engine.js";
import { messageCount, messages, topics } from "../samples/messages.js";
import { attempt, refresher } from "../ui/attempt.js";
import { showBars } from "../ui/bars.js";
import { showConfusions } from "../ui/confusions.js";
import { button, find, replaceKeepingFocus } from "../ui/dom.js";
import { acceptFiles } from "../ui/file-drop.js";
import { counted } from "../ui/format.js";
import { TrainingPanel } from "../ui/training-panel.js";

const service = engine.classifier;
const textColumn = find("#text-column", HTMLInputElement);
const labelColumn = find("#label-column", HTMLInputElement);
const previewBytes = 3000;
let table: File;

function setUpEmoji(): void {
  const message = find("#message", HTMLInputElement);
  const suggest = refresher(find("#emoji-problem"), async () => {
    const suggestions = message.value.trim() ? await service.suggestEmoji(message.value, 6) : [];
    const buttons = suggestions.map((emoji) => button("", () => (message.value += emoji), emoji));
    replaceKeepingFocus(find("#emoji"), buttons);
  });
  message.addEventListener("input", suggest);
  suggest();
}

/** Without a file, the built-in messages. */
async function useTable(file?: File): Promise<void> {
  const chosen = file ?? messages();
  const start = await chosen.slice(0, previewBytes).text();
  table = chosen;
  textColumn.value = labelColumn.value = "";
  find("#table-preview").textContent = start.includes("\0")
    ? "This file is not plain text, so there is no preview."
    : start + (chosen.size > previewBytes ? "…" : "");
  find("#table-summary").textContent = file
    ? `${file.name}, ${counted(file.size, "byte")}`
    : `${messageCount} messages on ${topics.length} topics, made from templates. Some fit two topics.`;
  find("#use-messages").hidden = !file;
}

export function setUpClassifier(): void {
  setUpEmoji();

  const problem = find("#table-problem");
  const fileInput = find("#table-file", HTMLInputElement);
  acceptFiles(fileInput, problem, ([file]) => useTable(file));
  find("#use-messages").addEventListener("click", () => {
    fileInput.focus();
    void attempt(problem, useTable);
  });
  void attempt(problem, useTable);

  let hasModel = false;
  const trial = find("#trial", HTMLInputElement);
  const classify = refresher(find("#trial-problem"), async () => {
    if (hasModel) showBars(find("#trial-labels"), await service.classify(trial.value, 8));
  });
  trial.addEventListener("input", classify);

  new TrainingPanel(find("#classifier-training"), {
    service,
    fileName: "classifier.safetensors",
    train(steps, listener) {
      const [text, label] = [textColumn, labelColumn].map(({ value }) => value.trim() || undefined);
      return service.train(table, { text, label, steps }, listener);
    },
    onModel(summary) {
      hasModel = true;
      showConfusions(find("#classifier-confusions"), summary);
      classify();
    },
  });
}
