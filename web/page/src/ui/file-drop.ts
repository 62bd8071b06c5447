import { attempt } from "./attempt.js";

export type SomeFiles = [File, ...File[]];

const hasFiles = (event: DragEvent): boolean => !!event.dataTransfer?.types.includes("Files");

/** Otherwise a file that misses its target replaces the page, and all that was trained. */
export function ignoreStrayDrops(): void {
  for (const type of ["dragover", "drop"] as const)
    addEventListener(type, (event) => {
      if (hasFiles(event)) event.preventDefault();
    });
}

/** Takes the files that are chosen with `input`, or dropped on `area`: by default, its whole card. */
export function acceptFiles(
  input: HTMLInputElement,
  problem: HTMLElement,
  take: (files: SomeFiles) => Promise<void>,
  area: HTMLElement = input.closest("section")!,
): void {
  const highlight = (on: boolean): unknown =>
    input.parentElement?.classList.toggle("is-target", on);
  const offer = ([first, ...others]: Iterable<File>): void => {
    if (first) void attempt(problem, () => take([first, ...others]));
  };
  input.addEventListener("change", () => {
    offer(input.files ?? []);
    input.value = ""; // so that the same file can be chosen again
  });
  area.addEventListener("dragleave", () => highlight(false));
  for (const type of ["dragover", "drop"] as const)
    area.addEventListener(type, (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      event.stopPropagation();
      highlight(type === "dragover");
      if (type === "drop") offer(event.dataTransfer?.files ?? []);
    });
}
