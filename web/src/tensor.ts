// The values of model code.
import { Methods } from "../generated/methods.js";
import type { DType } from "../generated/types.js";
import type { Input, NdArray, Shape } from "./array.js";
import { create, invokeFrom, type Handle } from "./core.js";
import { TraceError } from "./errors.js";
import { finish } from "./job.js";
import type { Operand } from "./types.js";

abstract class Value extends Methods {
  readonly shape: Shape;
  readonly dtype: DType;

  constructor(shape: Shape, dtype: DType) {
    super();
    this.shape = shape;
    this.dtype = dtype;
  }

  get rank(): number {
    return this.shape.length;
  }

  /** The size of one axis; -1 is the last. */
  size(axis: number): number {
    const size = this.shape.at(axis);
    if (size === undefined)
      throw new TraceError(`size: [${this.shape.join(", ")}] has no axis ${axis}`);
    return size;
  }

  override toString(): string {
    return `${this.dtype} [${this.shape.join(", ")}]`;
  }

  /** `a + b` and `a < b` would otherwise quietly give nonsense. */
  override valueOf(): never {
    throw new TraceError("a tensor is not a number; write a.add(b), a.mul(b), a.lt(b) and so on");
  }
}

/** It holds no data, and so is never disposed of: it names a node of the graph being traced. */
export class Tensor extends Value {
  readonly trace: number;
  readonly node: number;

  /** @internal */
  constructor(trace: number, node: number, shape: Shape, dtype: DType) {
    super(shape, dtype);
    this.trace = trace;
    this.node = node;
  }
}

/** @internal */
export interface VariableParts {
  handle: Handle;
  shape: Shape;
  dtype: DType;
}

/** State that lives on a device between calls. While tracing, it can stand wherever a tensor can. */
export class Variable extends Value {
  /** @internal */
  readonly handle: Handle;

  constructor(value: Input);
  /** @internal */
  constructor(value: undefined, parts: VariableParts);
  constructor(
    value: Input | undefined,
    parts = invokeFrom(new.target as never, "Variable", [value]) as VariableParts,
  ) {
    super(parts.shape, parts.dtype);
    this.handle = parts.handle;
  }

  /** While tracing: gives it a new value, which later reads and later calls see. */
  assign(value: Operand): void {
    invokeFrom(this.assign, "assign", [this, value]);
  }

  /** Replaces the value, from the host. */
  set(value: Input): void {
    invokeFrom(this.set, "set", [this, value]);
  }

  /** The value after all calls made so far. */
  async read(): Promise<NdArray> {
    return (await finish(create("read", this))) as NdArray;
  }

  close(): void {
    this.handle.close();
  }
}
