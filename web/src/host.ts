// All that the WebAssembly asks of JavaScript. src/wasm and web/bindings call it by these names.
import type { DType } from "../generated/types.js";
import { holds, NdArray, type Shape } from "./array.js";
import { callSupport } from "./core.js";
import { lent, type Gpu } from "./gpu.js";
import { Tensor } from "./tensor.js";
import { categoryOf, compilePattern, mapUnicode, matchBounds } from "./unicode.js";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";

export const host = {
  ...callSupport,
  gpu: undefined as Gpu | undefined,

  decode: (bytes: Uint8Array): string => decoder.decode(bytes),
  encode: (text: string): Uint8Array => encoder.encode(text),
  categoryOf,
  compilePattern,
  mapUnicode,
  matchBounds,

  isList: (value: unknown): boolean => Array.isArray(value) || ArrayBuffer.isView(value),
  isRecord,
  isTensor: (value: unknown): boolean => value instanceof Tensor,
  makeTensor: (trace: number, node: number, shape: Shape, dtype: DType): Tensor =>
    new Tensor(trace, node, shape, dtype),
  makeArray: (view: Float32Array | Int32Array, shape: Shape): NdArray =>
    new NdArray(view.slice(), shape),

  /** Takes any object with `data` and `shape`, since one that a worker was sent has lost its class. */
  arrayParts(value: unknown): [data: ArrayLike<number>, form: number[]] | undefined {
    if (typeof value === "number") return [[value], [1]];
    const { data, shape } = isRecord(value) ? value : { data: value, shape: undefined };
    if (!(data instanceof Float32Array || data instanceof Int32Array)) return undefined;
    const sizes = shape ?? [data.length];
    return Array.isArray(sizes) && holds(sizes as number[], data.length)
      ? [data, [Number(data instanceof Float32Array), ...(sizes as number[])]]
      : undefined;
  },

  lend(view: Float32Array, data: Float32Array | number[]): void {
    lent.set(view.byteOffset, data instanceof Float32Array ? data : Float32Array.from(data));
  },

  /** For a message. */
  show(value: unknown): string {
    if (typeof value === "string") return `'${value.slice(0, 40)}'`;
    if (Object(value) !== value) return String(value);
    const kind = (value as { constructor?: { name: string } }).constructor?.name ?? "Object";
    return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
  },
};
