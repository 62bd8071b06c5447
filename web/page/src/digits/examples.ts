// The sets of labelled pictures that the network can train on.
import { floats, readIdx, type NdArray } from "fusegrad";
import { distorted, randomDigit } from "../samples/digits.js";
import { Random } from "../samples/random.js";
import { fitted, mnistSize, pictureOf, type Drawing, type Size } from "./picture.js";

export interface LabelledDrawing {
  drawing: Drawing;
  label: string;
}

export interface ExampleSet extends Size {
  pixels: Float32Array;
  labels: string[];
  /** The value of full ink, which in some files is 1 or 16. */
  ink: number;
}

export const noExamples: ExampleSet = {
  ...mnistSize,
  pixels: new Float32Array(),
  labels: [],
  ink: 255,
};

/** So that a few drawings count for something among thousands of other examples. */
const copiesOfDrawing = 40;

function extended(set: ExampleSet, added: LabelledDrawing[], random: Random): ExampleSet {
  if (added.length === 0) return set;
  const area = set.width * set.height;
  const pixels = new Float32Array(set.pixels.length + added.length * area);
  pixels.set(set.pixels);
  added.forEach(({ drawing }, i) => {
    const picture = pictureOf(drawing, set, random.between(0.8, 1.7));
    pixels.set(withInk(picture.pixels, set.ink), set.pixels.length + i * area);
  });
  return { ...set, pixels, labels: [...set.labels, ...added.map(({ label }) => label)] };
}

export const withInk = (pixels: Float32Array, ink: number): Float32Array =>
  pixels.map((value) => (value * ink) / 255);

export function builtInDigits(count = 5000): ExampleSet {
  const random = new Random(3);
  const digits = Array.from({ length: count }, (_, i) => ({
    drawing: randomDigit(i % 10, random),
    label: String(i % 10),
  }));
  return extended(noExamples, digits, random);
}

export function withDrawings(set: ExampleSet, drawings: LabelledDrawing[]): ExampleSet {
  const random = new Random(4);
  const copies = drawings.flatMap(({ drawing, label }) =>
    Array.from({ length: copiesOfDrawing }, () => ({
      drawing: distorted(fitted(drawing, 100, [50, 50]), random),
      label,
    })),
  );
  return extended(set, copies, random);
}

export const arrayOf = ({ pixels, labels, height, width }: ExampleSet): NdArray =>
  floats(pixels, [labels.length, height, width]);

/** Pairs images with labels by their shapes, whether they come together or one after the other. */
export class IdxPairer {
  #waiting: NdArray[] = [];

  /** The largest set that is now whole or, if there is none, what is missing. */
  async add(files: File[]): Promise<ExampleSet | string> {
    const arrays: NdArray[] = [];
    for (const file of files) {
      const array = await readIdx(file);
      const { shape } = array;
      if (shape.length === 2 || (shape[3] ?? 1) !== 1)
        throw new Error(
          `${file.name}: it is ${shape.join(" × ")}, but this page takes grey images, as ` +
            "count × height × width, and a list of labels",
        );
      arrays.push(array);
    }
    const isLabels = ({ shape }: NdArray): boolean => shape.length === 1;
    const known = [...arrays, ...this.#waiting].sort((a, b) => b.shape[0]! - a.shape[0]!);
    const labelLists = known.filter(isLabels);
    const imageLists = known.filter((array) => !isLabels(array));

    for (const { shape, data } of imageLists) {
      const [count, height = 0, width = 0] = shape;
      const labels = labelLists.find((list) => list.shape[0] === count);
      if (!labels) continue;
      this.#waiting = [];
      const pixels = data as Float32Array;
      const ink = pixels.reduce((most, value) => Math.max(most, value), 0) || 255;
      return { width, height, pixels, labels: Array.from(labels.data, String), ink };
    }
    this.#waiting = known.filter(
      (array) => arrays.includes(array) || isLabels(array) !== isLabels(arrays[0]!),
    );
    const [images, labels] = [imageLists[0]?.shape[0], labelLists[0]?.shape[0]];
    if (images && labels)
      throw new Error(
        `there are ${images} images, but ${labels} labels; add the file that matches`,
      );
    return images
      ? `Read ${images} images. Now add their labels.`
      : `Read ${labels} labels. Now add their images.`;
  }
}
