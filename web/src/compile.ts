// Compiled functions. Model code runs once for each set of input shapes, to be traced; every call
// after that replays a fixed list of kernels.
import type { CompileOptions, Listing, TrainingOptions } from "../generated/types.js";
import type { Input, NdArray } from "./array.js";
import { create, invoke, invokeFrom, watchingHandles, type Handle } from "./core.js";
import { DeviceError, InputError, TraceError } from "./errors.js";
import type { SaveOptions, Source } from "./files.js";
import { lent } from "./gpu.js";
import { host } from "./host.js";
import { nameLayers, withModule } from "./module-tree.js";
import { loadModel, saveModel, type Metadata, type Module, type Parameter } from "./module.js";
import { handleOf, type Optimizer } from "./optimizers.js";
import { Tensor, Variable } from "./tensor.js";
import type { DeviceName } from "./types.js";

/** What a body returns, with an array for each tensor. */
export type Values<Outputs> = Outputs extends Tensor | Variable | number
  ? NdArray
  : Outputs extends object
    ? { [Key in keyof Outputs]: Values<Outputs[Key]> }
    : undefined;

export interface Compiled<Result> {
  /**
   * Copies the inputs and queues the work. Calls take effect in their order, whether or not they are
   * awaited. A mistake in the inputs or the model throws at once; a fault of the device rejects.
   */
  (...inputs: Input[]): Promise<Result>;
  /** The same, with the values that the option `captures` asks for. */
  capture(...inputs: Input[]): Promise<{ result: Result; captures: Record<string, NdArray> }>;
  /** What the compiler makes of it for these inputs. Runs nothing. */
  listing(...inputs: Input[]): Listing;
  readonly device: DeviceName;
  /** Frees its memory at once. Otherwise the garbage collector does, some time later. */
  close(): void;
  [Symbol.dispose](): void;
}

export interface Trainer<Result> extends Compiled<Result> {
  /** Of the main optimiser, or of the group with that pattern. The schedule still applies. */
  setLearningRate(lr: number, group?: string): void;
  /** Forgets the optimiser's state, and starts the schedule and the random draws again. */
  resetOptimizer(): void;
  /** The model with the optimiser's state: all that an exact continuation needs. */
  save(options?: SaveOptions & { metadata?: Metadata }): Promise<Uint8Array<ArrayBuffer>>;
  load(source: Source): Promise<Metadata>;
}

/** The body's outputs, with `leaf` applied to each tensor in turn. */
function mapOutputs(outputs: unknown, leaf: (value: unknown) => unknown): unknown {
  if (outputs === undefined) return undefined;
  if (outputs instanceof Promise)
    throw new TraceError("a function that is compiled cannot be async");
  if (Array.isArray(outputs)) return outputs.map((each) => mapOutputs(each, leaf));
  if (outputs === null || Object.getPrototypeOf(outputs) !== Object.prototype) return leaf(outputs);
  return Object.fromEntries(
    Object.entries(outputs).map(([key, each]) => [key, mapOutputs(each, leaf)]),
  );
}

/** A body as the library takes it, from a list of tensors to a list, and the way back to its own form. */
class FlatBody {
  readonly #body: (...inputs: Tensor[]) => unknown;
  #form: { outputs: unknown } | undefined;

  constructor(body: (...inputs: Tensor[]) => unknown) {
    if (typeof body !== "function") throw new InputError("what is compiled must be a function");
    this.#body = body;
  }

  trace(inputs: Tensor[]): unknown[] {
    if (inputs.length < this.#body.length)
      throw new InputError(
        `the function takes ${this.#body.length} inputs, but got ${inputs.length}`,
      );
    const flat: unknown[] = [];
    const form = { outputs: mapOutputs(this.#body(...inputs), (output) => flat.push(output) - 1) };
    if (JSON.stringify(form) !== JSON.stringify((this.#form ??= form)))
      throw new TraceError(
        "the function must return as many tensors, in the same form, for inputs of any shape",
      );
    return flat;
  }

  restore(values: NdArray[]): unknown {
    return mapOutputs(this.#form?.outputs, (position) => values[position as number]);
  }
}

/** Closing it closes the caller, and what else it is given. */
function callable<Result>(
  caller: Handle,
  restore: (values: NdArray[]) => Result,
  owned?: Handle,
): Compiled<Result> {
  const device = invoke("device", caller) as DeviceName;
  const gpu = device === "webgpu" ? host.gpu : undefined;

  function run<Value>(
    inputs: Input[],
    pick: (outputs: [string, NdArray][]) => Value,
  ): Promise<Value> {
    let read: () => Value;
    const outer = [...lent]; // of a call whose tracing made this one
    try {
      const result = create("call", caller, inputs);
      read = () => {
        try {
          return pick(invoke("outputs", result) as [string, NdArray][]);
        } finally {
          result.close();
        }
      };
    } catch (error) {
      if (!(error instanceof DeviceError)) throw error;
      read = () => {
        throw error;
      };
    } finally {
      lent.clear();
      for (const [address, data] of outer) lent.set(address, data);
    }
    const reading = gpu
      ? gpu.settled().then(read)
      : new Promise<Value>((resolve) => resolve(read()));
    // The next call that is awaited meets a device's fault too, so this one need not be.
    const arrival: Promise<Value> = reading.catch((error: unknown) => {
      if (error instanceof DeviceError) arrival.catch(() => undefined);
      throw error;
    });
    return arrival;
  }

  const resultOf = (outputs: [string, NdArray][]): Result =>
    restore(outputs.map(([, value]) => value));
  const compiled = (...inputs: Input[]): Promise<Result> => run(inputs, resultOf);
  const capture = (...inputs: Input[]): ReturnType<Compiled<Result>["capture"]> =>
    run(inputs, (outputs) => ({
      result: resultOf(outputs),
      captures: Object.fromEntries(outputs.filter(([name]) => name)),
    }));
  const listing = (...inputs: Input[]): Listing =>
    invokeFrom(listing, "listing", [caller, inputs]) as Listing;
  const close = (): void => {
    caller.close();
    owned?.close();
  };
  return Object.assign(compiled, { capture, listing, device, close, [Symbol.dispose]: close });
}

/** `body` takes tensors, and returns nothing, a tensor, or arrays and objects of them. */
export function compile<Outputs>(
  body: (...inputs: Tensor[]) => Outputs,
  options?: CompileOptions,
): Compiled<Values<Outputs>> {
  const flat = new FlatBody(body);
  const trace = (inputs: Tensor[]): unknown[] => {
    nameLayers();
    return flat.trace(inputs);
  };
  const handle = invokeFrom(compile, "compile", [trace, options]) as Handle;
  return callable(handle, (values) => flat.restore(values) as Values<Outputs>);
}

/**
 * A whole training step: loss, gradients, clipping and the update. The first tensor that `loss`
 * returns is minimised. If that is all it returns, a step gives it as a number.
 */
export function compileTraining<Outputs>(
  model: Module | Parameter | readonly (Module | Parameter)[],
  optimizer: Optimizer,
  loss: (...inputs: Tensor[]) => Outputs,
  options: TrainingOptions & {
    /** By patterns of parameters' names. A parameter takes the first that it fits. */
    groups?: Record<string, Optimizer>;
  } = {},
): Trainer<Outputs extends Tensor ? number : Values<Outputs>> {
  const flat = new FlatBody(loss);
  const trace = (inputs: Tensor[]): unknown[] => {
    const loose = nameLayers(model);
    const used = new Set<Handle>();
    const outputs = watchingHandles(used, () => flat.trace(inputs));
    if (
      loose.some(
        (leaf) =>
          used.has(leaf.handle) || leaf.parameters.some(([, { handle }]) => used.has(handle)),
      )
    )
      throw new TraceError(
        "the loss uses a layer that belongs to no module, and so would not be trained; make it a public property of one",
      );
    return outputs;
  };
  const { groups = {}, ...rest } = options;
  const handle = withModule(model, (module) =>
    invokeFrom(compileTraining, "compileTraining", [
      module,
      handleOf(optimizer),
      trace,
      rest,
      Object.keys(groups),
      Object.values(groups).map(handleOf),
    ]),
  ) as Handle;
  const restore = (values: NdArray[]): never => {
    const outputs = flat.restore(values);
    return (outputs === values[0] ? values[0]?.item() : outputs) as never;
  };
  return Object.assign(callable(create("stepOf", handle), restore, handle), {
    setLearningRate: (lr: number, group?: string) =>
      void invoke("setLearningRate", handle, lr, group),
    resetOptimizer: () => void invoke("resetOptimizer", handle),
    save: (saving: SaveOptions = {}) => saveModel(model, handle, saving),
    load: (source: Source) => loadModel(model, handle, source),
  });
}
