// The text to train on: what is in the box, or files, of which the box shows the start.
import { fables } from "../samples/fables.js";
import { find } from "../ui/dom.js";
import { acceptFiles } from "../ui/file-drop.js";
import { counted } from "../ui/format.js";

/** A text box with megabytes in it would make the page slow. */
const previewLength = 4000;

/** Gives a function that tells the current text. */
export function setUpTextSource(): () => string | File[] {
  const box = find("#text", HTMLTextAreaElement);
  const useFables = find("#use-fables");
  let text: string | File[];

  const use = (chosen: typeof text, summary: string): void => {
    text = chosen;
    find("#text-summary").textContent = summary;
    useFables.hidden = false;
  };
  const preview = (start: string): void => {
    box.value = start.slice(0, previewLength) + (start.length > previewLength ? "…" : "");
    box.scrollTop = 0;
  };
  const showFables = (): void => {
    const all = fables();
    use(
      all,
      `The start of ${counted(all.length, "character")} of made-up fables. Paste over it to use your own.`,
    );
    preview(all);
    useFables.hidden = true;
  };

  box.addEventListener("input", () =>
    use(box.value, `The text in this box: ${counted(box.value.length, "character")}.`),
  );
  useFables.addEventListener("click", () => {
    showFables();
    box.focus();
  });
  acceptFiles(find("#text-files", HTMLInputElement), find("#text-problem"), async (files) => {
    const start = await files[0].slice(0, 4 * previewLength).text();
    preview(start.includes("\0") ? "This file is not plain text, so there is no preview." : start);
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    const others = files.length > 1 ? ` and ${counted(files.length - 1, "other file")}` : "";
    use(files, `${files[0].name}${others}, ${counted(bytes, "byte")}.`);
  });
  showFables();
  return () => text;
}
