import { Gpt, type NdArray, type Prediction } from "fusegrad";
import { summarize, Trainer, type Listener, type Summary } from "../worker/trainer.js";
import type { ModelSize } from "./sizes.js";

/** What the model makes of a prompt. */
export interface Insight {
  layers: number;
  heads: number;
  /** The last of the prompt's, as many as it can see. */
  tokens: string[];
  /** Characters that it has no token for. */
  unknown: string;
  next: Prediction[];
  /** Of one head, as [tokens, tokens]. */
  attention: Float32Array;
}

const sampleTokens = 100;
const completionTokens = 200;
const mostTokensSeen = 256;
const mostNextTokens = 10;

function likeliest(logits: NdArray, model: Gpt): Prediction[] {
  const ranked = Array.from(logits.data, (logit, id) => ({ logit, id })).sort(
    (a, b) => b.logit - a.logit,
  );
  const weight = (logit: number): number => Math.exp(logit - ranked[0]!.logit);
  const total = ranked.reduce((sum, { logit }) => sum + weight(logit), 0);
  return ranked
    .slice(0, mostNextTokens)
    .map(({ logit, id }) => ({ label: model.decode([id]), probability: weight(logit) / total }));
}

export class LanguageService extends Trainer<Gpt> {
  #writing: AbortController | undefined;

  constructor() {
    super((file) => Gpt.load(file));
  }

  train(
    text: string | File[],
    size: ModelSize,
    steps: number | undefined,
    listener: Listener,
  ): Promise<Summary | undefined> {
    const batch = (this.device === "cpu" && size.cpuBatch) || size.options.batch;
    return this.run(
      {
        start: (options) => Gpt.train(text, { ...options, ...size.options, batch, steps }),
        // With one seed for all samples, what changes between them is the model.
        sample: async (model, signal) =>
          (await model.generate("", { tokens: sampleTokens, temperature: 0.7, seed: 1, signal }))
            .text,
      },
      listener,
    );
  }

  async open(file: File): Promise<Summary> {
    this.requireIdle();
    const model = await Gpt.load(file);
    try {
      this.requireIdle(); // a run may have begun meanwhile
    } catch (error) {
      model.close();
      throw error;
    }
    this.keeper.replace(model);
    await this.keeper.backUp();
    return summarize(model);
  }

  async write(
    prompt: string,
    temperature: number,
    onText: (piece: string) => unknown,
  ): Promise<void> {
    const { signal } = (this.#writing = new AbortController());
    await this.keeper.use(async (model) => {
      for await (const piece of model.stream(prompt, { tokens: completionTokens, temperature })) {
        if (signal.aborted) break;
        await onText(piece);
      }
    });
  }

  stopWriting(): void {
    this.#writing?.abort();
  }

  /** A layer or a head that the model lacks means its last. */
  inspect(prompt: string, layer: number, head: number): Promise<Insight> {
    return this.keeper.use(async (model) => {
      const { layers, heads, context } = model.config;
      const { ids, unknown } = model.encode(prompt);
      const seen = ids.slice(-Math.min(context, mostTokensSeen));
      const known = {
        layers,
        heads,
        unknown,
        tokens: Array.from(seen, (id) => model.decode([id])),
      };
      if (seen.length === 0) return { ...known, next: [], attention: new Float32Array() };
      const { logits, attention } = await model.analyze(seen, { logits: true, attention: true });
      const chosen = attention[Math.min(layer, layers - 1)]!.at(Math.min(head, heads - 1));
      return {
        ...known,
        next: likeliest(logits.at(-1), model),
        attention: Float32Array.from(chosen.data),
      };
    });
  }
}
