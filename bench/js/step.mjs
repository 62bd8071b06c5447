// Times a training step in a WebGPU library, under Dawn, and prints one JSON object.
//   node step.mjs nanogpt|nanogpt-mixed|jax-js SECONDS [LAYERS HEADS WIDTH CONTEXT BATCH VOCAB]
// Without sizes, the model is the MLP.
import { create, globals } from "webgpu";

const [peer, seconds, ...sizes] = process.argv.slice(2);
const [layers, heads, width, context, batch, vocab] = sizes.map(Number);
const gpt = sizes.length > 0 ? { layers, heads, width, context, batch, vocab } : null;

// The libraries expect a browser's worker.
Object.assign(globalThis, globals, { WorkerGlobalScope: class {}, self: globalThis });
Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]), userAgent: "node" } });
console.log = console.error;

const memory = { live: 0, peak: 0 };
const { createBuffer } = GPUDevice.prototype;
const { destroy } = GPUBuffer.prototype;
GPUDevice.prototype.createBuffer = function (descriptor) {
  memory.peak = Math.max(memory.peak, (memory.live += descriptor.size));
  return createBuffer.call(this, descriptor);
};
GPUBuffer.prototype.destroy = function () {
  memory.live -= this.size;
  destroy.call(this);
};

const classes = (count, bound) => Int32Array.from({ length: count }, () => Math.random() * bound);
const makeBatch = () =>
  gpt
    ? [classes(batch * context, vocab), classes(batch * context, vocab)]
    : [Float32Array.from({ length: 128 * 784 }, Math.random), classes(128, 10)];

// A peer's step takes a batch and gives a loss, which `read` fetches or `drop` frees.
const { prepare } = await import(peer === "jax-js" ? "./jax_js.mjs" : "./nanogpt.mjs");
const { step, read, drop } = await prepare(gpt, peer.endsWith("mixed"));
const batches = [makeBatch()];
let loss = await read(step(...batches[0]));
const firstStep = process.uptime();
while (batches.length < 256) batches.push(makeBatch());

const rounds = [];
for (let spent = 0, next = 1; rounds.length < 3 || spent < seconds * 1000; spent += rounds.at(-1)) {
  const start = performance.now();
  for (let i = 0; i < 9; i++) drop(step(...batches[next++ % batches.length]));
  loss = await read(step(...batches[next++ % batches.length]));
  rounds.push(performance.now() - start);
}
const median = rounds.sort((a, b) => a - b)[rounds.length >> 1];
const result = { ms_per_step: median / 10, first_step_s: firstStep, peak_bytes: memory.peak, loss };
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit(0));
