import type { Adam, AdamW, Batching, Muon, SGD } from "../generated/types.js";
import { create, invoke, invokeFrom, type Handle } from "./core.js";
import { Variable, type Tensor, type VariableParts } from "./tensor.js";
import type { Operand } from "./types.js";

/** What an optimiser is given. */
export interface Step {
  weight: Tensor;
  grad: Tensor;
  /** Scalars: the scheduled rate, and the number of this update, from 1. */
  lr: Tensor;
  count: Tensor;
  /** Whether weight decay applies. */
  decays: boolean;
  /** State of the weight's shape, zero at first, that is kept between steps and in checkpoints. */
  slot: (name: string) => Variable;
}

/** An optimiser of your own. */
export interface UpdateRule {
  lr: number;
  /** "flat" suits an elementwise rule, and takes the fewest kernels. @default "single" */
  batching?: Batching;
  /** Gives the new weight, in ops. */
  update(step: Step): Operand;
}

export type Optimizer = Handle | UpdateRule;

export function sgd(options?: SGD): Optimizer {
  return invokeFrom(sgd, "sgd", [options]) as Handle;
}

export function adam(options?: Adam): Optimizer {
  return invokeFrom(adam, "adam", [options]) as Handle;
}

export function adamW(options?: AdamW): Optimizer {
  return invokeFrom(adamW, "adamW", [options]) as Handle;
}

/** For hidden matrices and convolution filters: give it those as a group, and leave the rest to AdamW. */
export function muon(options?: Muon): Optimizer {
  return invokeFrom(muon, "muon", [options]) as Handle;
}

/** @internal */
export function handleOf(optimizer: Optimizer): Handle {
  if (!("update" in Object(optimizer))) return optimizer as Handle;
  const rule = optimizer as UpdateRule;
  return create(
    "optimizer",
    rule.lr,
    rule.batching ?? "single",
    (step: Omit<Step, "slot">, slots: Handle) => {
      const opened = [slots];
      const slot = (name: string): Variable => {
        const parts = invoke("slot", slots, name) as VariableParts;
        opened.push(parts.handle);
        return new Variable(undefined, parts);
      };
      try {
        const weight = rule.update({ ...step, slot });
        return weight instanceof Variable ? weight.add(0) : weight;
      } finally {
        for (const handle of opened) handle.close();
      }
    },
  );
}
