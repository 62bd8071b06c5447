// What the three services share: a run that can be paused, stopped, and taken up after a lost GPU.
import type { Assessment, DeviceName, Progress, Report, TrainOptions } from "fusegrad";
import { ModelKeeper, type AnyModel } from "./model-keeper.js";

export interface Summary {
  parameterCount: number;
  /** Once a run has reached its end. */
  report?: Report;
  labels?: readonly string[];
  assessment?: Assessment;
}

export type Update =
  | { kind: "progress"; progress: Progress; summary: Summary }
  | { kind: "paused"; step: number; summary: Summary }
  | { kind: "sample"; step: number; text: string }
  | { kind: "note"; text: string };

export type Listener = (update: Update) => unknown;

interface Plan<Model> {
  start: (options: TrainOptions<Model>) => Promise<Model>;
  /** Something that the model has made, to show how far it has come. */
  sample?: (model: Model, signal: AbortSignal) => Promise<string>;
  checkpoint?: Uint8Array;
}

export function summarize(model: AnyModel): Summary {
  const { parameterCount, report } = model;
  return "labels" in model
    ? { parameterCount, report, labels: model.labels, assessment: model.validation }
    : { parameterCount, report };
}

export abstract class Trainer<Model extends AnyModel> {
  protected readonly keeper: ModelKeeper<Model>;
  protected device: DeviceName | undefined;
  #unfinished: Plan<Model> | undefined;
  #running: AbortController | undefined;
  #pause: Promise<void> | undefined;
  #endPause: (() => void) | undefined;

  constructor(load: (file: Uint8Array) => Promise<Model>) {
    this.keeper = new ModelKeeper(load);
  }

  pause(): void {
    this.#pause ??= new Promise((resolve) => (this.#endPause = resolve));
  }

  resume(): void {
    this.#endPause?.();
    this.#pause = undefined;
  }

  stop(): void {
    this.#running?.abort();
    this.resume();
  }

  /** Goes on with the run that failed, from its last checkpoint if it has one. */
  async recover(listener: Listener): Promise<Summary | undefined> {
    return this.#unfinished && this.run(this.#unfinished, listener);
  }

  save(): Promise<Uint8Array<ArrayBuffer>> {
    return this.keeper.use((model) => model.save());
  }

  moveTo(device: DeviceName): void {
    this.device = device;
    if (!this.#running) this.keeper.replace();
  }

  protected requireIdle(): void {
    if (this.#running) throw new Error("stop the training first");
  }

  /** Gives nothing if it was stopped before its first step. */
  protected async run(plan: Plan<Model>, listener: Listener): Promise<Summary | undefined> {
    this.requireIdle();
    const { signal } = (this.#running = new AbortController());
    this.#unfinished = plan;
    let live: Model | undefined;
    // The old model stays until the new one has taken a step, so bad data costs nothing.
    const adopt = (model: Model): void => {
      if (!live) this.keeper.replace((live = model));
    };

    const onProgress = async (progress: Progress, model: Model): Promise<void> => {
      const { step, validation } = progress;
      const summary = summarize(model);
      const wantsSample = !live || validation;
      adopt(model);
      await listener({ kind: "progress", progress, summary });
      if (plan.sample && wantsSample)
        await listener({ kind: "sample", step, text: await plan.sample(model, signal) });
      while (this.#pause)
        await Promise.all([this.#pause, listener({ kind: "paused", step, summary })]);
    };

    try {
      await plan
        .start({
          signal,
          resume: plan.checkpoint,
          onProgress,
          onCheckpoint: (file) => (plan.checkpoint = file),
          onNote: (text) => void listener({ kind: "note", text }),
        })
        .then(adopt, (error: unknown) => {
          if (error !== signal.reason) throw error;
        });
      if (live) await this.keeper.backUp();
      this.#unfinished = undefined;
      // A run that is stopped leaves a report too.
      return live && { ...summarize(live), ...(signal.aborted && { report: undefined }) };
    } catch (error) {
      if (live) this.keeper.replace();
      throw error;
    } finally {
      this.#running = undefined;
      this.resume();
    }
  }
}
