// What the ready models share: the command line's training loop, with events and cancelling.
import type { Evaluation, Progress, Report } from "../generated/types.js";
import { Closable, create, type Handle } from "./core.js";
import { readyFor } from "./device.js";
import { saved, withFiles, type Files, type SaveOptions, type Source } from "./files.js";
import { finish } from "./job.js";
import type { DeviceName } from "./types.js";

export interface LoadOptions {
  /** By default, the one that `init` chose. */
  device?: DeviceName | undefined;
  /** Aborting it rejects, with its reason. */
  signal?: AbortSignal | undefined;
}

/** The defaults suit the data. */
export interface TrainOptions<Model> extends LoadOptions {
  steps?: number | undefined;
  /** In place of `steps`: as many as end within this time. */
  seconds?: number | undefined;
  batch?: number | undefined;
  /** The peak learning rate. */
  lr?: number | undefined;
  seed?: number | undefined;
  /** Steps between checks of the validation loss. By default, a tenth of the run. */
  checkEvery?: number | undefined;
  /**
   * Called every ten steps, or twice a second. Training waits for a promise that it returns, which
   * is how to pause or to try the model. On a GPU that model may be some steps ahead. It
   * stays usable after an abort.
   */
  onProgress?: (progress: Progress, model: Model) => unknown;
  /** Gets what the command line would say beside its progress. */
  onNote?: (message: string) => void;
  /** Gets a file to resume from: every `saveEvery` steps or else each minute, at the end, and on an abort. */
  onCheckpoint?: (file: Uint8Array<ArrayBuffer>) => unknown;
  saveEvery?: number | undefined;
  /** Ends at this step of `steps`, to be resumed. */
  stopAfter?: number | undefined;
  /** A checkpoint, or a file from `fusegrad train`, to go on from exactly. It needs the same data. */
  resume?: Source | undefined;
}

/** How well a model does on labelled data. */
export interface Assessment extends Evaluation {
  /** The mistakes, the most frequent first. */
  confusions: { actual: string; predicted: string; count: number }[];
  macroF1?: number;
  /** For a fitted number. */
  absoluteError?: number;
  rSquared?: number;
}

export abstract class ReadyModel extends Closable {
  /** @internal */
  readonly handle: Handle;
  /** Of the run that made it. */
  report: Report | undefined;
  /** The number of values that are trained. */
  abstract readonly parameterCount: number;

  /** @internal */
  constructor(handle: Handle) {
    super();
    this.handle = handle;
  }

  /** The bytes of a model file, as `fusegrad export` writes it. */
  abstract save(options?: SaveOptions): Promise<Uint8Array<ArrayBuffer>>;

  /** @internal */
  protected saveBy(
    binding: string,
    options: object,
    ...values: unknown[]
  ): Promise<Uint8Array<ArrayBuffer>> {
    return saved(binding, [this, ...values], options);
  }

  close(): void {
    this.handle.close();
  }
}

/** @internal */
export async function loadWith(
  binding: string,
  source: Source,
  { device, signal }: LoadOptions,
  adapter?: Source,
): Promise<Handle> {
  await readyFor(device);
  return withFiles(signal, async (files) =>
    create(
      binding,
      await files.add(source, "model"),
      device,
      adapter && (await files.add(adapter, "adapter")),
    ),
  );
}

/** @internal */
export interface Task<Model> {
  task: Handle;
  model: Model;
  /** After the last step. */
  conclude?: () => Promise<void>;
}

/** @internal `makeTask` gets the options that are not those of the loop. */
export async function train<Model extends ReadyModel, Options extends TrainOptions<Model>>(
  options: Options,
  makeTask: (
    own: Omit<Options, keyof TrainOptions<Model>>,
    files: Files,
    run: Handle,
  ) => Promise<Task<Model>>,
): Promise<Model> {
  const {
    device,
    signal,
    steps,
    seconds,
    batch,
    lr,
    seed,
    checkEvery,
    onProgress,
    onNote,
    onCheckpoint,
    saveEvery,
    stopAfter,
    resume,
    ...own
  } = options;
  await readyFor(device);
  return withFiles(signal, async (files) => {
    const out = resume || onCheckpoint ? files.reserve("checkpoint") : "";
    if (resume) await files.add(resume, "checkpoint", out);
    const events: Progress[] = [];
    const run = create(
      "train",
      {
        out,
        resume: Boolean(resume),
        steps,
        batch,
        lr,
        seed,
        checkEvery,
        saveEvery,
        stopAfter,
        onNote,
        onProgress: (progress: Progress) => events.push(progress),
        interrupted: onCheckpoint && signal && (() => signal.aborted),
      },
      seconds,
    );
    let made: Task<Model> | undefined;
    try {
      if (out) files.take(out);
      const { task, model, conclude } = (made = await makeTask(own, files, run));
      const deliver = async (): Promise<void> => {
        for (const progress of events.splice(0))
          if (!signal?.aborted) await onProgress?.(progress, model);
        const checkpoint = out ? files.take(out) : undefined;
        if (checkpoint) await onCheckpoint?.(checkpoint);
      };
      // With checkpoints, the loop itself sees the abort, and saves before it ends.
      const report = (await finish(
        create("fit", run, task, device),
        onCheckpoint ? undefined : signal,
        deliver,
      )) as Report;
      signal?.throwIfAborted();
      model.report = report;
      await conclude?.();
      return model;
    } catch (error) {
      if (!onProgress) made?.model.close();
      throw error;
    } finally {
      made?.task.close();
      run.close();
    }
  });
}
