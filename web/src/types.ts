// The types that the generated bindings are written in.
import type { Handle } from "./core.js";
import type { Tensor, Variable } from "./tensor.js";

export type { Input, NdArray, Shape } from "./array.js";
export type { Tensor };

export type DeviceName = "cpu" | "webgpu";
/** What ops accept. A whole number is an i32, and any other an f32. */
export type Operand = Tensor | Variable | number | boolean;
/** One axis or several. -1 is the last. */
export type Axes = number | readonly number[];
/** One number for both directions, or [height, width]. */
export type Extent = number | readonly [number, number];
/** A number of steps. Give a scalar Variable to change it later without compiling again. */
export type Steps = number | Variable;
/** From the inputs and the gradient of the result, to the gradients of the first inputs. */
export type GradientRule = (inputs: Tensor[], gradient: Tensor) => readonly Operand[];
/** One of `schedule`'s; or a function, in ops, from the updates so far to the factor on the rate. */
export type Schedule = Handle | ((step: Tensor) => Operand);
/** One of `initializers`; or a function that gives a parameter's first values. */
export type Initializer = Handle | ((shape: number[], seed: number) => Float32Array);
