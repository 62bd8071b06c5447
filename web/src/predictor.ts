// The MLP and the CNN: models from an array of numbers to a class or to a number.
import type { NdArray, Shape } from "./array.js";
import { create, invoke, type Handle } from "./core.js";
import { loadCore } from "./device.js";
import { isSource, withFiles, type Files, type SaveOptions, type Source } from "./files.js";
import { finish } from "./job.js";
import {
  loadWith,
  ReadyModel,
  train,
  type Assessment,
  type LoadOptions,
  type TrainOptions,
} from "./training.js";

/** A table; or [examples, ...] with a label for each, both in memory or both in IDX files. */
export type Examples =
  | Source
  | { examples: NdArray; labels: ArrayLike<string | number> }
  | { examples: Source; labels: Source };

export interface PredictorTrainOptions extends TrainOptions<Predictor> {
  /** @default "mlp" */
  kind?: "mlp" | "cnn";
  /** The widths of the hidden layers. */
  hidden?: readonly number[];
  /** For a CNN: the channels of each convolution, and an example as [height, width, channels]. */
  channels?: readonly number[];
  shape?: Shape;
  dropout?: number;
  /** A table's label column, by name or by number from 1. */
  label?: string;
  /** Columns that are not features. */
  ignore?: readonly string[];
  /** Fits a number, and not a class. */
  regression?: boolean;
}

async function readExamples(
  files: Files,
  data: Source | { examples: NdArray | Source; labels?: unknown },
  options: object,
  model?: Predictor,
  run?: Handle,
): Promise<Handle> {
  const { examples, labels } = isSource(data) ? { examples: data, labels: undefined } : data;
  const given = isSource(examples)
    ? {
        path: await files.add(examples, "examples"),
        labels: labels ? await files.add(labels as Source, "labels") : "",
      }
    : { examples, labels: Array.from((labels ?? []) as ArrayLike<unknown>, String) };
  return create("Predictor.data", given, options, model, run);
}

/** One IDX file, gzipped or not. */
export async function readIdx(source: Source): Promise<NdArray> {
  await loadCore();
  return withFiles(
    undefined,
    async (files) => invoke("readIdx", await files.add(source, "IDX file")) as NdArray,
  );
}

export class Predictor extends ReadyModel {
  /** The classes. There are none if it fits a number. */
  readonly labels: readonly string[];
  /** Of one example. */
  readonly shape: Shape;
  /** The features, if they came from a table. */
  readonly columns: readonly string[];
  readonly parameterCount: number;
  /** After training: on the examples that were held out or, if there were fewer than 20, on all. */
  validation: Assessment | undefined;

  private constructor(handle: Handle) {
    super(handle);
    ({
      labels: this.labels,
      shape: this.shape,
      columns: this.columns,
      parameterCount: this.parameterCount,
    } = invoke("Predictor.describe", handle) as Predictor);
  }

  /** As `fusegrad train mlp` and `fusegrad train cnn` do. */
  static train(data: Examples, options: PredictorTrainOptions = {}): Promise<Predictor> {
    return train<Predictor, PredictorTrainOptions>(
      options,
      async ({ label, ignore, regression, ...architecture }, files, run) => {
        const dataset = await readExamples(
          files,
          data,
          { label, ignored: ignore, regression },
          undefined,
          run,
        );
        try {
          const made = invoke("Predictor.train", run, options.device, dataset, architecture) as {
            task: Handle;
            model: Handle;
          };
          const model = new Predictor(made.model);
          const conclude = async (): Promise<void> => {
            model.validation = (await finish(
              create("Predictor.heldOut", made.task),
              options.signal,
            )) as Assessment;
          };
          return { task: made.task, model, conclude };
        } finally {
          dataset.close();
        }
      },
    );
  }

  static async load(source: Source, options: LoadOptions = {}): Promise<Predictor> {
    return new Predictor(await loadWith("Predictor.load", source, options));
  }

  /** For [examples, ...] or a file: the probabilities, as [examples, labels], or the fitted numbers. */
  async predict(
    examples: NdArray | Source,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<NdArray<Float32Array>> {
    return (await this.#run(
      "Predictor.predict",
      { examples },
      { labelled: false },
      signal,
    )) as NdArray<Float32Array>;
  }

  async evaluate(
    data: Examples,
    { signal, label }: { signal?: AbortSignal; label?: string } = {},
  ): Promise<Assessment> {
    return (await this.#run("Predictor.evaluate", data, { label }, signal)) as Assessment;
  }

  save(options: SaveOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return this.saveBy("Predictor.save", options);
  }

  #run(
    binding: string,
    data: Parameters<typeof readExamples>[1],
    options: object,
    signal: AbortSignal | undefined,
  ): Promise<unknown> {
    return withFiles(signal, async (files) => {
      const dataset = await readExamples(files, data, options, this);
      try {
        return await finish(create(binding, this, dataset), signal);
      } finally {
        dataset.close();
      }
    });
  }
}
