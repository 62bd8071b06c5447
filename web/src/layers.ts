// The library's layers. Parameters have PyTorch's names, shapes and first values.
import type {
  ConvOptions,
  LayerNormOptions,
  LinearOptions,
  SelfAttentionOptions,
  TransformerBlockOptions,
} from "../generated/types.js";
import { invokeFrom, type Handle } from "./core.js";
import { register } from "./module-tree.js";
import { Module, type LayerParts } from "./module.js";
import { Variable, type Tensor } from "./tensor.js";
import type { Extent, Initializer, Operand } from "./types.js";

abstract class Layer extends Module {
  readonly #kind: string;
  readonly #handle: Handle;

  protected constructor(kind: string, values: unknown[]) {
    super();
    const { handle, parameters } = invokeFrom(new.target as never, kind, values) as LayerParts;
    this.#kind = kind;
    this.#handle = handle;
    register(this, {
      handle,
      parameters: parameters.map(([name, parts]) => [name, new Variable(undefined, parts)]),
      name: "",
    });
  }

  /** @internal */
  protected apply(callee: (...values: never[]) => Tensor, values: unknown[]): Tensor {
    return invokeFrom(callee, `${this.#kind}.forward`, [this.#handle, ...values]) as Tensor;
  }
}

abstract class WeightedLayer extends Layer {
  get weight(): Variable {
    return this.parameters().get("weight") as Variable;
  }

  get bias(): Variable | undefined {
    return this.parameters().get("bias");
  }

  forward(x: Operand): Tensor {
    return this.apply(WeightedLayer.prototype.forward, [x]);
  }
}

abstract class AttendingLayer extends Layer {
  /** `x` is [batch, time, width]. `mask` is true where a query may see a key. */
  forward(x: Operand, mask?: Operand): Tensor {
    return this.apply(AttendingLayer.prototype.forward, [x, mask]);
  }
}

/** x weight^T + bias, on the last axis. */
export class Linear extends WeightedLayer {
  constructor(inputs: number, outputs: number, options?: LinearOptions) {
    super("Linear", [inputs, outputs, options]);
  }
}

export class Embedding extends WeightedLayer {
  constructor(rows: number, width: number, initializer?: Initializer) {
    super("Embedding", [rows, width, initializer]);
  }
}

export class LayerNorm extends WeightedLayer {
  constructor(width: number, options?: LayerNormOptions) {
    super("LayerNorm", [width, options]);
  }
}

export class RMSNorm extends WeightedLayer {
  constructor(width: number, epsilon?: number) {
    super("RMSNorm", [width, epsilon]);
  }
}

/** On [batch, channels, length]. */
export class Conv1d extends WeightedLayer {
  constructor(inputs: number, outputs: number, window: number, options?: ConvOptions<number>) {
    super("Conv1d", [inputs, outputs, window, options]);
  }
}

/** On [batch, channels, height, width]. */
export class Conv2d extends WeightedLayer {
  constructor(inputs: number, outputs: number, window: Extent, options?: ConvOptions<Extent>) {
    super("Conv2d", [inputs, outputs, window, options]);
  }
}

/** It offers the capture `<its name>.weights`. */
export class SelfAttention extends AttendingLayer {
  constructor(width: number, heads: number, options?: SelfAttentionOptions) {
    super("SelfAttention", [width, heads, options]);
  }
}

/** Pre-norm: x += attention(norm1(x)), then x += down(activation(up(norm2(x)))). */
export class TransformerBlock extends AttendingLayer {
  constructor(width: number, heads: number, options?: TransformerBlockOptions) {
    super("TransformerBlock", [width, heads, options]);
  }
}

/** Drops elements in a training step, and does nothing elsewhere. */
export class Dropout extends Module {
  readonly rate: number;

  constructor(rate: number) {
    super();
    this.rate = rate;
  }

  forward(x: Operand): Tensor {
    return invokeFrom(Dropout.prototype.forward, "Dropout.forward", [this.rate, x]) as Tensor;
  }
}

/** Applies its layers one after another. They are named "0", "1" and so on, as in PyTorch. */
export class Sequential extends Module {
  readonly #stages: ({ forward(x: Tensor): Tensor } | ((x: Tensor) => Tensor))[];

  constructor(...stages: ({ forward(x: Tensor): Tensor } | ((x: Tensor) => Tensor))[]) {
    super();
    this.#stages = stages;
    Object.assign(this, stages);
  }

  forward(x: Tensor): Tensor {
    return this.#stages.reduce(
      (value: Tensor, stage) => (typeof stage === "function" ? stage(value) : stage.forward(value)),
      x,
    );
  }
}
