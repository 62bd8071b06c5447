import { InputError } from "./errors.js";

export type Shape = readonly number[];
/** Numbers in arrays within arrays. A typed array counts as one row. */
export type Nested = number | ArrayLike<number> | readonly Nested[];

/** @internal */
export function holds(shape: Shape, elements: number): boolean {
  return (
    shape.reduce((a, b) => a * b, 1) === elements &&
    shape.every((size) => (size | 0) === size && size >= 0)
  );
}

/** Row-major data on the host: what goes into a compiled function, and what comes out. */
export class NdArray<Data extends Float32Array | Int32Array = Float32Array | Int32Array> {
  readonly data: Data;
  readonly shape: Shape;

  /** It does not copy `data`. */
  constructor(data: Data, shape: Shape = [data.length]) {
    if (!holds(shape, data.length))
      throw new InputError(`${data.length} values do not make the shape [${shape.join(", ")}]`);
    this.data = data;
    this.shape = [...shape];
  }

  /** Its only element. */
  item(): number {
    if (this.data.length !== 1)
      throw new InputError(`item: the array has the shape [${this.shape.join(", ")}]`);
    return this.data[0] as number;
  }

  /** The part at one position of the first axis, over the same data. */
  at(position: number): NdArray<Data> {
    const [rows = 0, ...rest] = this.shape;
    const row = position < 0 ? position + rows : position;
    if (!(row >= 0 && row < rows && Number.isInteger(row)))
      throw new InputError(`at: [${this.shape.join(", ")}] has no row ${position}`);
    const size = this.data.length / rows;
    return new NdArray(this.data.subarray(row * size, (row + 1) * size) as Data, rest);
  }

  /** As plain arrays within arrays. */
  toList(): Nested {
    const [rows] = this.shape;
    if (rows === undefined) return this.item();
    if (this.shape.length === 1) return Array.from(this.data);
    return Array.from({ length: rows }, (_, row) => this.at(row).toList());
  }
}

/** A typed array is a vector, and a number is an f32 scalar. */
export type Input = NdArray | Float32Array | Int32Array | number;

const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || ArrayBuffer.isView(value);

function pack<Data extends Float32Array | Int32Array>(
  values: Nested,
  shape: Shape | undefined,
  Type: new (size: number) => Data,
): NdArray<Data> {
  if (values instanceof Type) return new NdArray(values, shape);
  const sizes: number[] = [];
  for (let part: unknown = values; isList(part); part = part[0]) sizes.push(part.length);
  const data = new Type(sizes.reduce((a, b) => a * b, 1));
  let filled = 0;
  const fill = (part: unknown, depth: number): void => {
    if (depth < sizes.length) {
      if (!isList(part) || part.length !== sizes[depth])
        throw new InputError("the rows of an array must have one length");
      for (let i = 0; i < part.length; i++) fill(part[i], depth + 1);
    } else if (typeof part !== "number" || (data instanceof Int32Array && (part | 0) !== part)) {
      throw new InputError(
        `${String(part)} is not ${data instanceof Int32Array ? "an integer of 32 bits" : "a number"}`,
      );
    } else {
      data[filled++] = part;
    }
  };
  fill(values, 0);
  return new NdArray(data, shape ?? sizes);
}

/** `floats([[1, 2], [3, 4]])`, or `floats(values, [2, 2])`. A Float32Array is not copied. */
export function floats(values: Nested, shape?: Shape): NdArray<Float32Array> {
  return pack<Float32Array>(values, shape, Float32Array);
}

/** The same for classes, token ids and other integers. */
export function ints(values: Nested, shape?: Shape): NdArray<Int32Array> {
  return pack<Int32Array>(values, shape, Int32Array);
}
