// Text classifiers.
import type { ClassifierConfig } from "../generated/types.js";
import { create, invoke, type Handle } from "./core.js";
import { withFiles, type Files, type SaveOptions, type Source } from "./files.js";
import { finish } from "./job.js";
import {
  loadWith,
  ReadyModel,
  train,
  type Assessment,
  type LoadOptions,
  type TrainOptions,
} from "./training.js";

/** Examples, or a file: CSV, TSV, JSON Lines or fastText's lines. */
export type LabelledTexts =
  readonly { text: string; label: string | number | readonly string[] }[] | Source;

export interface ColumnOptions {
  /** A table's columns, by name or by number from 1. By default they are found, if that is plain. */
  text?: string | undefined;
  label?: string | undefined;
  /** What divides several labels in one cell; "" for nothing. */
  labelSeparator?: string | undefined;
}

export interface ClassifierTrainOptions
  extends TrainOptions<TextClassifier>, ColumnOptions, ClassifierConfig {}

export interface Prediction {
  label: string;
  probability: number;
}

export interface PredictOptions {
  /** How many classes to give. By default one or, if texts can have several labels, all that are likelier than not. */
  top?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** The file, and its columns. */
async function addTexts(
  files: Files,
  data: LabelledTexts,
  { text, label, labelSeparator }: ColumnOptions,
): Promise<[string, object]> {
  if (!Array.isArray(data))
    return [await files.add(data as Source, "table"), { text, label, separator: labelSeparator }];
  return [
    await files.addRows(data, "examples"),
    { text: text ?? "text", label: label ?? "label", separator: labelSeparator ?? "" },
  ];
}

export class TextClassifier extends ReadyModel {
  readonly labels: readonly string[];
  readonly isMultiLabel: boolean;
  readonly parameterCount: number;
  /** After training: on the texts that were held out or, if there were fewer than 20, on all. */
  validation: Assessment | undefined;

  private constructor(handle: Handle) {
    super(handle);
    ({
      labels: this.labels,
      isMultiLabel: this.isMultiLabel,
      parameterCount: this.parameterCount,
    } = invoke("TextClassifier.describe", handle) as TextClassifier);
  }

  /** As `fusegrad train classifier` does. */
  static train(data: LabelledTexts, options: ClassifierTrainOptions = {}): Promise<TextClassifier> {
    return train<TextClassifier, ClassifierTrainOptions>(
      options,
      async ({ text, label, labelSeparator, ...config }, files, run) => {
        const table = await addTexts(files, data, { text, label, labelSeparator });
        const given = Object.entries<unknown>(config).flatMap(([name, value]) =>
          value === undefined
            ? []
            : name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
        );
        const made = invoke(
          "TextClassifier.train",
          run,
          options.device,
          ...table,
          config,
          given,
        ) as {
          task: Handle;
          model: Handle;
        };
        const model = new TextClassifier(made.model);
        const conclude = async (): Promise<void> => {
          model.validation = (await finish(
            create("TextClassifier.heldOut", made.task),
            options.signal,
          )) as Assessment;
        };
        return { task: made.task, model, conclude };
      },
    );
  }

  static async load(source: Source, options: LoadOptions = {}): Promise<TextClassifier> {
    return new TextClassifier(await loadWith("TextClassifier.load", source, options));
  }

  /** The likeliest classes of a text, the best first. */
  predict(text: string, options?: PredictOptions): Promise<Prediction[]>;
  predict(texts: readonly string[], options?: PredictOptions): Promise<Prediction[][]>;
  async predict(
    texts: string | readonly string[],
    { top, signal }: PredictOptions = {},
  ): Promise<Prediction[] | Prediction[][]> {
    const job = create(
      "TextClassifier.predict",
      this,
      typeof texts === "string" ? [texts] : texts,
      top,
    );
    const { ends, positions, probabilities } = (await finish(job, signal)) as Record<
      "ends" | "positions",
      Int32Array
    > & { probabilities: Float32Array };
    const all = Array.from(
      positions,
      (position, i) =>
        ({ label: this.labels[position], probability: probabilities[i] }) as Prediction,
    );
    return typeof texts === "string"
      ? all
      : Array.from(ends, (end, text) => all.slice(ends[text - 1] ?? 0, end));
  }

  evaluate(
    data: LabelledTexts,
    options: ColumnOptions & { signal?: AbortSignal } = {},
  ): Promise<Assessment> {
    return withFiles(
      options.signal,
      async (files) =>
        (await finish(
          create("TextClassifier.evaluate", this, ...(await addTexts(files, data, options))),
          options.signal,
        )) as Assessment,
    );
  }

  save(options: SaveOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return this.saveBy("TextClassifier.save", options);
  }
}
