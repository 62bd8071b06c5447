import { floats, Predictor, type Prediction } from "fusegrad";
import { Trainer, type Listener, type Summary } from "../worker/trainer.js";
import {
  arrayOf,
  builtInDigits,
  IdxPairer,
  noExamples,
  withDrawings,
  withInk,
  type ExampleSet,
  type LabelledDrawing,
} from "./examples.js";
import { pictureOf, type Drawing, type Picture, type Size } from "./picture.js";

export type DigitSource = "built-in" | "files" | "drawings";

export interface Preview extends Size {
  count: number;
  first: { picture: Picture; label: string }[];
}

export class DigitsService extends Trainer<Predictor> {
  readonly #pairer = new IdxPairer();
  #builtIn: ExampleSet | undefined;
  #fromFiles = noExamples;
  /** Of the examples that the model was trained on. */
  #ink = 255;

  constructor() {
    super((file) => Predictor.load(file));
  }

  /** Says what is still missing, if anything is. */
  async addFiles(files: File[]): Promise<string | undefined> {
    const paired = await this.#pairer.add(files);
    if (typeof paired === "string") return paired;
    this.#fromFiles = paired;
  }

  preview(source: DigitSource, most: number): Preview {
    const set = this.#setOf(source);
    const { width, height, labels, ink } = set;
    const first = labels.slice(0, most).map((label, i) => {
      const pixels = Float32Array.from(arrayOf(set).at(i).data, (value) => (255 * value) / ink);
      return { label, picture: { width, height, pixels } };
    });
    return { width, height, count: labels.length, first };
  }

  train(
    source: DigitSource,
    drawings: LabelledDrawing[],
    steps: number | undefined,
    listener: Listener,
  ): Promise<Summary | undefined> {
    const set = withDrawings(this.#setOf(source), drawings);
    if (new Set(set.labels).size < 2)
      throw new Error("it needs examples of two different digits at least; add some drawings");
    const data = { examples: arrayOf(set), labels: set.labels };
    const inkBefore = this.#ink;
    return this.run(
      {
        start: (options) =>
          Predictor.train(data, {
            ...options,
            steps,
            hidden: [96],
            onProgress: (progress, model) => {
              this.#ink = set.ink;
              return options.onProgress?.(progress, model);
            },
          }),
      },
      listener,
    ).catch((error: unknown) => {
      this.#ink = inkBefore; // with the model that takes over again
      throw error;
    });
  }

  /** What the model sees of a drawing, and its probability for each label. */
  recognize(drawing: Drawing): Promise<{ picture: Picture; predictions: Prediction[] }> {
    return this.keeper.use(async (model) => {
      const [height = 0, width = 0] = model.shape;
      const picture = pictureOf(drawing, { width, height });
      const { data } = await model.predict(
        floats(withInk(picture.pixels, this.#ink), [1, height, width]),
      );
      return {
        picture,
        predictions: model.labels.map((label, i) => ({ label, probability: data[i]! })),
      };
    });
  }

  #setOf(source: DigitSource): ExampleSet {
    if (source === "built-in") return (this.#builtIn ??= builtInDigits());
    return source === "files" ? this.#fromFiles : noExamples;
  }
}
