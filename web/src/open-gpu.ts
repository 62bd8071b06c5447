// Finding a WebGPU adapter, and telling its kind.
import type { InitOptions } from "./device.js";
import { Gpu } from "./gpu.js";
import { host } from "./host.js";
import { findWebGpu } from "./platform.js";

const raisedLimits = [
  "maxBufferSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupStorageSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
] as const;
const [software, integrated, discrete] = [0, 1, 2];

let gpuSource: unknown;

/** Or the reason that it cannot be opened. */
export async function openGpu({ device, gpu }: InitOptions): Promise<Gpu | string> {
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
