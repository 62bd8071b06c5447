// Times a training step in a JavaScript library, and prints one JSON object. WebGPU is Dawn's.
//   node step.mjs fusegrad|nanogpt|jax-js|tfjs MODE SECONDS [LAYERS HEADS WIDTH CONTEXT BATCH VOCAB]
// MODE is webgpu, mixed (WebGPU in mixed precision), wasm or cpu. Without sizes, the model is the MLP.
const [library, mode, seconds, ...sizes] = process.argv.slice(2);
const [layers, heads, width, context, batch, vocab] = sizes.map(Number);
const gpt = sizes.length > 0 ? { layers, heads, width, context, batch, vocab } : null;

console.log = console.error;

const memory = { live: 0, peak: undefined };
if (mode === "webgpu" || mode === "mixed") {
  // The libraries expect a browser's worker.
  const { create, globals } = await import("webgpu");
  Object.assign(globalThis, globals, { WorkerGlobalScope: class {}, self: globalThis });
  Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]), userAgent: "node" } });

  const { createBuffer } = globals.GPUDevice.prototype;
  const { destroy } = globals.GPUBuffer.prototype;
  globals.GPUDevice.prototype.createBuffer = function (descriptor) {
    memory.peak = Math.max(memory.peak ?? 0, (memory.live += descriptor.size));
    return createBuffer.call(this, descriptor);
  };
  globals.GPUBuffer.prototype.destroy = function () {
    memory.live -= this.size;
    destroy.call(this);
  };
}

const classes = (count, bound) => Int32Array.from({ length: count }, () => Math.random() * bound);
const makeBatch = () =>
  gpt
    ? [classes(batch * context, vocab), classes(batch * context, vocab)]
    : [Float32Array.from({ length: 128 * 784 }, Math.random), classes(128, 10)];

// A peer's step takes a batch and gives a loss, which `read` fetches or `drop` frees.
const { prepare } = await import(`./${library.replace("-", "_")}.mjs`);
const { step, read, drop } = await prepare(gpt, mode);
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
