// Language models.
import type {
  Analysis,
  AnalysisOptions,
  Completion,
  Evaluation,
  GptConfig,
  Message,
  Sampling,
} from "../generated/types.js";
import { Closable, create, invoke, type Handle } from "./core.js";
import { InputError } from "./errors.js";
import { isSource, withFiles, type Files, type SaveOptions, type Source } from "./files.js";
import { finish, piecesOf } from "./job.js";
import { loadWith, ReadyModel, train, type LoadOptions, type TrainOptions } from "./training.js";

/**
 * Here a string is the text itself, so give an address as a URL. A file that is named like a table
 * gives a text or a conversation for each row.
 */
export type Text = Source | readonly Source[] | readonly (readonly Message[])[];

export interface TextFileOptions {
  /** The column of a table that holds the texts. */
  text?: string;
  /** Reads tables as plain text too. */
  plain?: boolean;
}

export interface GptTrainOptions
  extends TrainOptions<Gpt>, TextFileOptions, Partial<Omit<GptConfig, "vocab" | "loraRank">> {
  /** The sizes, and the defaults that suit them. @default "tiny" */
  preset?: "tiny" | "small" | "gpt2";
  /** The architecture and the optimiser. @default "modern" */
  recipe?: "modern" | "classic";
  optimizer?: "muon" | "adamw" | "adam" | "sgd";
  /** Or a tokenizer.json, or a word list. @default "char" */
  tokenizer?: "char" | "bpe" | Exclude<Source, string>;
  /** For BPE: the number of tokens. */
  vocab?: number;
  /** A model to fine-tune. It is copied, and stays as it is. */
  from?: Gpt | Source;
  /** With `from`: trains adapters of this rank, and leaves the weights alone. */
  lora?: number;
  /** Patterns of the only weights to train, as in "blocks.3.*". */
  only?: readonly string[];
}

export interface WriteOptions extends Sampling {
  /** The most to write. @default 500 */
  tokens?: number | undefined;
  /** By default, another one each time. */
  seed?: number | undefined;
  /** It ends before the first of these that it writes. */
  stop?: readonly string[];
  /** Whether to fill in the completion's probabilities. */
  withProbabilities?: boolean;
  signal?: AbortSignal | undefined;
}

/** Text, or its tokens. */
export type Prompt = string | Int32Array | readonly number[];

async function addText(files: Files, text: Text): Promise<string[]> {
  const parts: readonly unknown[] = Array.isArray(text) ? text : [text];
  if (parts.length === 0) throw new InputError("there is no text");
  if (!parts.every(isSource))
    return [
      await files.addRows(
        parts.map((messages) => ({ messages })),
        "conversations",
      ),
    ];
  const paths = [];
  for (const part of parts)
    paths.push(await files.add(typeof part === "string" ? new Blob([part]) : part, "text"));
  return paths;
}

/** `start` makes the job from the library's options. */
async function* write(
  start: (options: object) => Handle,
  options: WriteOptions,
): AsyncGenerator<string, Completion> {
  const {
    temperature,
    topK,
    topP,
    signal,
    seed = Math.floor(Math.random() * 2 ** 32),
    ...rest
  } = options;
  let unseen = "";
  const onText = (piece: string): boolean => {
    unseen += piece;
    return true;
  };
  const pieces = piecesOf(
    start({ ...rest, seed, sampling: { temperature, topK, topP }, onText }),
    signal,
  );
  try {
    for (;;) {
      const { done, value } = await pieces.next();
      if (done) return value as Completion;
      const piece = unseen;
      unseen = "";
      if (piece) yield piece;
    }
  } finally {
    await pieces.return(undefined);
  }
}

async function whole(stream: AsyncGenerator<string, Completion>): Promise<Completion> {
  for (;;) {
    const { done, value } = await stream.next();
    if (done) return value;
  }
}

/** A GPT with its tokenizer. */
export class Gpt extends ReadyModel {
  readonly config: GptConfig;
  readonly parameterCount: number;

  private constructor(handle: Handle) {
    super(handle);
    ({ config: this.config, parameterCount: this.parameterCount } = invoke(
      "Gpt.describe",
      handle,
    ) as Gpt);
  }

  /** As `fusegrad train gpt` does. It validates on the last tenth of the text. */
  static train(text: Text, options: GptTrainOptions = {}): Promise<Gpt> {
    return train<Gpt, GptTrainOptions>(options, async (own, files, run) => {
      const {
        preset,
        recipe,
        optimizer,
        tokenizer,
        vocab,
        from,
        lora,
        only,
        recompute,
        text: column,
        plain,
        ...sizes
      } = own;
      const settings = Object.entries<unknown>({ ...sizes, loraRank: lora })
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => [
          name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
          String(value),
        ]);
      const { task, model, unknown, skipped } = invoke(
        "Gpt.train",
        run,
        options.device,
        await addText(files, text),
        { column, plain },
        {
          preset,
          recipe,
          optimizer,
          vocab,
          only,
          recompute,
          tokenizer:
            typeof tokenizer === "object" ? await files.add(tokenizer, "tokenizer") : tokenizer,
        },
        Object.fromEntries(settings),
        from && (await files.add(from instanceof Gpt ? await from.save() : from, "model")),
      ) as { task: Handle; model: Handle; unknown: string; skipped: number };
      if (unknown) options.onNote?.(`the model has no token for: ${unknown}`);
      if (skipped > 0)
        options.onNote?.(
          `skipped ${skipped} conversations: the prompt fills the context, or there is no reply`,
        );
      return { task, model: new Gpt(model) };
    });
  }

  static async load(
    source: Source,
    options: LoadOptions & { adapter?: Source } = {},
  ): Promise<Gpt> {
    return new Gpt(await loadWith("Gpt.load", source, options, options.adapter));
  }

  /** A new model, trained further from this one. */
  fineTune(text: Text, options: Omit<GptTrainOptions, "from"> = {}): Promise<Gpt> {
    return Gpt.train(text, { ...options, from: this });
  }

  /** `unknown` has some of the characters that were left out, since they have no token. */
  encode(text: string): { ids: Int32Array; unknown: string } {
    return invoke("Gpt.encode", this, text) as { ids: Int32Array; unknown: string };
  }

  decode(ids: Int32Array | readonly number[]): string {
    return invoke("Gpt.decode", this, ids) as string;
  }

  /** The text that follows the prompt, as it comes, in whole characters. Leaving the loop ends it. */
  stream(prompt: Prompt = "", options: WriteOptions = {}): AsyncGenerator<string, Completion> {
    return write((given) => create("Gpt.generate", this, this.#idsOf(prompt), given), options);
  }

  generate(prompt: Prompt = "", options: WriteOptions = {}): Promise<Completion> {
    return whole(this.stream(prompt, options));
  }

  chat(system?: string): Chat {
    return new Chat(create("Gpt.chat", this), system);
  }

  /** What it makes of at most one context of tokens. */
  async analyze(prompt: Prompt, options: AnalysisOptions = {}): Promise<Analysis> {
    return (await finish(create("Gpt.analyze", this, this.#idsOf(prompt), options))) as Analysis;
  }

  /** The mean of the last hidden state over all tokens, with a length of 1. */
  async embed(prompt: Prompt): Promise<Float32Array> {
    return (await finish(create("Gpt.embed", this, this.#idsOf(prompt)))) as Float32Array;
  }

  /** Its loss on all of a text, in nats a token. */
  evaluate(
    text: Text,
    options: TextFileOptions & { signal?: AbortSignal } = {},
  ): Promise<Evaluation> {
    const { signal, text: column, ...rest } = options;
    return withFiles(
      signal,
      async (files) =>
        (await finish(
          create("Gpt.evaluate", this, await addText(files, text), { column, ...rest }),
          signal,
        )) as Evaluation,
    );
  }

  /** A LoRA adapter is merged into the weights, unless it alone is wanted. */
  save({ adapterOnly = false, ...options }: SaveOptions & { adapterOnly?: boolean } = {}): Promise<
    Uint8Array<ArrayBuffer>
  > {
    return this.saveBy("Gpt.save", options, adapterOnly);
  }

  #idsOf(prompt: Prompt): Exclude<Prompt, string> {
    return typeof prompt === "string" ? this.encode(prompt).ids : prompt;
  }
}

/** A conversation with a model. Its cache stays, so each turn costs only its own tokens. */
export class Chat extends Closable {
  /** A turn is added once its reply is whole. */
  readonly messages: Message[];
  readonly #handle: Handle;
  #isReplying = false;

  /** @internal */
  constructor(handle: Handle, system: string | undefined) {
    super();
    this.#handle = handle;
    this.messages = system === undefined ? [] : [{ role: "system", content: system }];
  }

  async *stream(message: string, options: WriteOptions = {}): AsyncGenerator<string, Completion> {
    if (this.#isReplying) throw new InputError("the last reply is not finished yet");
    this.#isReplying = true;
    try {
      const reply = yield* write(
        (given) => create("Chat.reply", this.#handle, this.messages, message, given),
        options,
      );
      this.messages.push(
        { role: "user", content: message },
        { role: "assistant", content: reply.text },
      );
      return reply;
    } finally {
      this.#isReplying = false;
    }
  }

  reply(message: string, options: WriteOptions = {}): Promise<Completion> {
    return whole(this.stream(message, options));
  }

  close(): void {
    this.#handle.close();
  }
}
