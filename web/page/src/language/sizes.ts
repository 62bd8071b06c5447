import type { GptTrainOptions } from "fusegrad";

export interface ModelSize {
  name: string;
  /** Roughly: the count depends on the text's alphabet. */
  parameters: string;
  advice: string;
  steps: number;
  options: Pick<GptTrainOptions, "preset" | "layers" | "heads" | "width" | "context" | "batch">;
  /** The preset's batch would keep a CPU from answering Pause or Stop for half a minute. */
  cpuBatch?: number;
}

export const sizes = {
  nano: {
    name: "Nano",
    parameters: "5,000",
    advice: "1 layer that sees 16 characters. It trains in a moment, and learns little.",
    steps: 500,
    options: { layers: 1, heads: 2, width: 16, context: 16, batch: 8 },
  },
  micro: {
    name: "Micro",
    parameters: "60,000",
    advice: "2 layers that see 64 characters. It learns in seconds, even on a CPU.",
    steps: 500,
    options: { layers: 2, heads: 3, width: 48, context: 64 },
  },
  tiny: {
    name: "Tiny",
    parameters: "800,000",
    advice: "4 layers that see 64 characters. It wants a GPU, or some minutes on a CPU.",
    steps: 1000,
    options: { preset: "tiny" },
  },
  small: {
    name: "Small",
    parameters: "11 million",
    advice: "6 layers that see 256 characters. It needs a GPU, and a megabyte of text or more.",
    steps: 1000,
    options: { preset: "small" },
    cpuBatch: 2,
  },
} satisfies Record<string, ModelSize>;

export type SizeName = keyof typeof sizes;
