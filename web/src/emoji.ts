// `fusegrad/emoji`. It stands apart so that only those who import it download the model.
import { TextClassifier } from "./classifier.js";
import type { LoadOptions } from "./training.js";

/** The command line's `builtin:emoji`. It runs on the CPU by default, which answers one text soonest. */
export function loadEmojiModel({
  device = "cpu",
  signal,
}: LoadOptions = {}): Promise<TextClassifier> {
  return TextClassifier.load(new URL("../generated/emoji.safetensors", import.meta.url), {
    device,
    signal,
  });
}

let shared: Promise<TextClassifier> | undefined;

/** The emoji that suit an English text, the best first. The first call loads the model. */
export async function suggestEmoji(text: string, count = 5): Promise<string[]> {
  shared ??= loadEmojiModel().catch((error: unknown) => {
    shared = undefined;
    throw error;
  });
  return (await (await shared).predict(text, { top: count })).map(({ label }) => label);
}
