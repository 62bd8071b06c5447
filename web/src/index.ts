/// <reference lib="esnext.disposable" preserve="true" />
export * as initializers from "../generated/initializers.js";
export * from "../generated/ops.js";
export * as schedule from "../generated/schedules.js";
export type * from "../generated/types.js";
export { floats, ints, NdArray, type Input, type Nested, type Shape } from "./array.js";
export * from "./classifier.js";
export * from "./compile.js";
export { init, manualSeed, memoryUsage, type Device, type InitOptions } from "./device.js";
export * from "./errors.js";
export type { SaveOptions, Source } from "./files.js";
export * from "./gpt.js";
export * from "./layers.js";
export { Module, Parameter, type Metadata } from "./module.js";
export {
  adam,
  adamW,
  muon,
  sgd,
  type Optimizer,
  type Step,
  type UpdateRule,
} from "./optimizers.js";
export * from "./predictor.js";
export { Tensor, Variable } from "./tensor.js";
export type { Assessment, LoadOptions, TrainOptions } from "./training.js";
export type {
  Axes,
  DeviceName,
  Extent,
  GradientRule,
  Initializer,
  Operand,
  Schedule,
  Steps,
} from "./types.js";
