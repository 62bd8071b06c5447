// Models: trees of modules that hold named parameters.
import type { ParameterOptions } from "../generated/types.js";
import type { Shape } from "./array.js";
import { Closable, invoke, invokeFrom, type Handle } from "./core.js";
import { saved, withFiles, type SaveOptions, type Source } from "./files.js";
import { closeAll, leavesOf, register, withModule } from "./module-tree.js";
import { Variable, type VariableParts } from "./tensor.js";
import type { Initializer } from "./types.js";

export type Metadata = Record<string, string>;

/** @internal */
export interface LayerParts {
  handle: Handle;
  parameters: [string, VariableParts][];
}

/** @internal With a trainer, the file has its state too. */
export function saveModel(
  model: object,
  trainer: Handle | undefined,
  options: object,
): Promise<Uint8Array<ArrayBuffer>> {
  return withModule(model, (module) => saved("save", [module, trainer], options));
}

/** @internal */
export function loadModel(
  model: object,
  trainer: Handle | undefined,
  source: Source,
): Promise<Metadata> {
  return withFiles(undefined, async (files) => {
    const path = await files.add(source, "model");
    return withModule(model, (module) => invoke("load", module, trainer, path) as Metadata);
  });
}

/**
 * The base of a model. Its layers and parameters are its public properties, also within arrays, and
 * are named after them: `blocks.0.attention.qkv.weight`.
 */
export class Module extends Closable {
  constructor() {
    super();
    register(this);
  }

  /** By their dotted names. */
  parameters(): Map<string, Variable> {
    return new Map(
      leavesOf(this).flatMap(([path, leaf]) =>
        leaf.parameters.map(
          ([name, variable]) => [[path, name].filter(Boolean).join("."), variable] as const,
        ),
      ),
    );
  }

  /** The number of values that are trained. */
  get parameterCount(): number {
    return withModule(this, (module) => invoke("parameterCount", module) as number);
  }

  /** Gives every parameter a first value again. Compiled functions see it. */
  reset(seed?: number): void {
    withModule(this, (module) => invoke("reset", module, seed));
  }

  /** The weights as they are now, as the bytes of a safetensors file. */
  save(options: SaveOptions & { metadata?: Metadata } = {}): Promise<Uint8Array<ArrayBuffer>> {
    return saveModel(this, undefined, options);
  }

  /** The file must hold each parameter and no other weights, or nothing changes. Gives its metadata. */
  load(source: Source): Promise<Metadata> {
    return loadModel(this, undefined, source);
  }

  /** Closes all its layers. Their memory is free once the functions that use them are closed too. */
  close(): void {
    closeAll(this);
  }
}

/** An f32 variable that is trained and saved with the module whose property it is. */
export class Parameter extends Variable {
  constructor(shape: Shape, initializer: Initializer, options?: ParameterOptions) {
    const { handle, parameters } = invokeFrom(new.target as never, "Parameter", [
      shape,
      initializer,
      options,
    ]) as LayerParts;
    super(undefined, parameters[0]?.[1] as VariableParts);
    register(this, { handle, parameters: [["", this]], name: "" });
  }

  override close(): void {
    closeAll(this);
  }
}
