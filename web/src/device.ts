// Loading the WebAssembly, and choosing a device.
import instantiate from "../generated/core.js";
import { invoke, setCore } from "./core.js";
import { InputError } from "./errors.js";
import { Gpu } from "./gpu.js";
import { host } from "./host.js";
import { openGpu } from "./open-gpu.js";
import { fetchBytes } from "./platform.js";
import type { DeviceName } from "./types.js";

export interface InitOptions {
  /** "auto" is WebGPU on a hardware adapter, and otherwise the CPU. @default "auto" */
  device?: DeviceName | "auto" | undefined;
  /** In place of `navigator.gpu`. */
  gpu?: { requestAdapter(): Promise<unknown> };
}

export interface Device {
  name: DeviceName;
  /** The hardware. */
  description: string;
  /** If "auto" came to the CPU, why. */
  reason?: string;
}

let loading: Promise<void> | undefined;
/** Ends when the last choice has, with the default device if there is one. */
let chosen = Promise.resolve<DeviceName | undefined>(undefined);

export function loadCore(): Promise<void> {
  return (loading ??= (async () => {
    try {
      setCore(
        await instantiate({
          host,
          wasmBinary: await fetchBytes(new URL("../generated/core.wasm", import.meta.url)),
        }),
      );
    } catch (error) {
      loading = undefined;
      throw error;
    }
  })());
}

async function choose(options: InitOptions): Promise<Device> {
  const { device = "auto" } = options;
  if (!["auto", "cpu", "webgpu"].includes(device))
    throw new InputError(`there is no device '${device}'; choose auto, cpu or webgpu`);
  const [gpu] = await Promise.all([device === "cpu" ? undefined : openGpu(options), loadCore()]);
  if (gpu instanceof Gpu) {
    const isNew = host.gpu !== gpu;
    host.gpu = gpu;
    return { name: "webgpu", description: invoke("init", "webgpu", isNew) as string };
  }
  if (device === "webgpu")
    throw new InputError(`the device webgpu is not available: ${gpu ?? ""}; choose auto or cpu`);
  return {
    name: "cpu",
    description: invoke("init", "cpu", false) as string,
    ...(gpu && { reason: gpu }),
  };
}

/**
 * Loads the library, and chooses the device of all that is compiled afterwards. After a DeviceLost,
 * it opens the GPU again.
 */
export function init(options: InitOptions = {}): Promise<Device> {
  const before = chosen;
  const choosing = before.then(() => choose(options));
  chosen = choosing.then(
    ({ name }) => name,
    () => before,
  );
  return choosing;
}

/** For the ready models, which need no call of `init`. */
export async function readyFor(device: DeviceName | undefined): Promise<void> {
  if (device === "cpu") return loadCore();
  const usual = await chosen;
  if (usual && (!device || usual === device)) return;
  await init({ device });
  if (usual) await init({ device: usual }); // the GPU stays open, and the default as it was
}

/** In bytes: of the WebAssembly's heap, which holds the CPU's tensors, and on the GPU. */
export function memoryUsage(): { heap: number; gpu: number } {
  return invoke("memoryUsage") as { heap: number; gpu: number };
}

/** Restarts the sequence from which new layers and compiled functions take their seeds. */
export function manualSeed(seed: number): void {
  invoke("manualSeed", seed);
}
