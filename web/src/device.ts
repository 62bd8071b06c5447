// Loading the WebAssembly, and choosing a device.
import instantiate from "../generated/core.js";
import { invoke, setCore } from "./core.js";
import { InputError } from "./errors.js";
import { Gpu } from "./gpu.js";
import { host } from "./host.js";
import { fetchBytes, findWebGpu } from "./platform.js";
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

const raisedLimits = [
  "maxBufferSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupStorageSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
] as const;
const [software, integrated, discrete] = [0, 1, 2];

let loading: Promise<void> | undefined;
let choosing: Promise<Device> | undefined;
let gpuSource: unknown;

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

/** Or the reason that it cannot be opened. */
async function openGpu({ device, gpu }: InitOptions): Promise<Gpu | string> {
  const allowed = (kind: number): boolean => kind !== software || device === "webgpu";
  if (host.gpu && !host.gpu.loss && allowed(host.gpu.kind) && (gpu ?? gpuSource) === gpuSource)
    return host.gpu;
  const found = (gpu as GPU | undefined) ?? (await findWebGpu());
  if (typeof found === "string") return found;
  try {
    const adapter = await found.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) return "WebGPU found no GPU";
    const { info, limits } = adapter;
    const description = [info.vendor, info.architecture, info.description]
      .filter(Boolean)
      .join(" ");
    // WebGPU does not tell a GPU's kind, but nearly all of NVIDIA's are cards.
    const kind =
      info.isFallbackAdapter || /swiftshader|llvmpipe|software/i.test(description)
        ? software
        : /nvidia/i.test(description)
          ? discrete
          : integrated;
    if (!allowed(kind)) return "WebGPU has only a software adapter, which is slower than the CPU";
    const requiredLimits = Object.fromEntries(raisedLimits.map((name) => [name, limits[name]]));
    gpuSource = found;
    return new Gpu(
      await adapter.requestDevice({ requiredLimits }),
      description + (kind === software ? ", software" : ""),
      kind,
    );
  } catch (error) {
    return `the GPU cannot be opened: ${String(error)}`;
  }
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
  const before = choosing;
  return (choosing = Promise.allSettled([before]).then(() => choose(options)));
}

/** For the ready models, which need no call of `init`. */
export async function readyFor(device: DeviceName | undefined): Promise<void> {
  if (device === "cpu") return loadCore();
  await (choosing ?? init({ device }));
}

/** In bytes: of the WebAssembly's heap, which holds the CPU's tensors, and on the GPU. */
export function memoryUsage(): { heap: number; gpu: number } {
  return invoke("memoryUsage") as { heap: number; gpu: number };
}

/** Restarts the sequence from which new layers and compiled functions take their seeds. */
export function manualSeed(seed: number): void {
  invoke("manualSeed", seed);
}
