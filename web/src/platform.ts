// What differs between Node and a browser.
import { InputError } from "./errors.js";

const isNode = typeof process === "object" && typeof process.versions.node === "string";

/** An import that bundlers leave alone. */
const importInNode = (name: string): Promise<unknown> =>
  import(/* @vite-ignore */ /* webpackIgnore: true */ name);

/** In Node, what is no address on the web is a file. */
export async function fetchBytes(
  place: string | URL,
  signal?: AbortSignal,
): Promise<Uint8Array<ArrayBuffer>> {
  const address = String(place);
  try {
    if (isNode && !/^(https?|data|blob):/i.test(address)) {
      const { readFile } = (await importInNode(
        "node:fs/promises",
      )) as typeof import("node:fs/promises");
      return await readFile(address.startsWith("file:") ? new URL(address) : address, { signal });
    }
    const response = await fetch(address, { signal: signal ?? null });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    signal?.throwIfAborted();
    throw new InputError(
      `cannot read ${address.slice(0, 200)}: ${(cause as Error).message.slice(0, 200)}`,
      { cause },
    );
  }
}

/** Dawn's instance must outlive its devices. */
let dawn: GPU | undefined;

/** Or the reason that there is none. */
export async function findWebGpu(): Promise<GPU | string> {
  const { gpu } = (globalThis as { navigator?: { gpu?: GPU } }).navigator ?? {};
  if (gpu) return gpu;
  if (!isNode) return "this browser has no WebGPU here; it needs https or localhost";
  try {
    return (dawn ??= ((await importInNode("webgpu")) as { create(flags: string[]): GPU }).create(
      [],
    ));
  } catch {
    return "Node has WebGPU only through the package `webgpu`; install that";
  }
}

/** Lets timers, messages and painting have their turn. A timer of our own would wait 4 ms. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    if (isNode) return void setImmediate(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
