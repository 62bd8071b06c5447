import type { Gpt, Predictor, TextClassifier } from "fusegrad";

export type AnyModel = Gpt | Predictor | TextClassifier;

/** Holds a part's model, and a copy as a file, which outlives a lost GPU or a failed run. */
export class ModelKeeper<Model extends AnyModel> {
  readonly #load: (file: Uint8Array) => Promise<Model>;
  readonly #jobs = new Set<Promise<unknown>>();
  #model: Promise<Model> | undefined;
  #backup: Uint8Array | undefined;

  constructor(load: (file: Uint8Array) => Promise<Model>) {
    this.#load = load;
  }

  async use<Value>(work: (model: Model) => Promise<Value>): Promise<Value> {
    this.#model ??= this.#backup && this.#load(this.#backup);
    if (!this.#model) throw new Error("there is no model yet; train one first");
    const job = this.#model.then(work);
    this.#jobs.add(job);
    try {
      return await job;
    } finally {
      this.#jobs.delete(job);
    }
  }

  /** Closes the old model once nothing uses it. Without a new one, the backup takes over. */
  replace(model?: Model): void {
    const old = this.#model;
    this.#model = model && Promise.resolve(model);
    void Promise.allSettled([old, ...this.#jobs]).then(([loaded]) => {
      if (loaded.status === "fulfilled") loaded.value?.close();
    });
  }

  async backUp(): Promise<void> {
    this.#backup = await this.use((model) => model.save());
  }
}
