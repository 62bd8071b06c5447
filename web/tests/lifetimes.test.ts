// Memory, by the bytes that are allocated; and a device that goes away.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import * as fg from "fusegrad";
import { create } from "webgpu";

import { devices, someText } from "./harness.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

async function settledUsage() {
  for (let round = 0; round < 4; round++) {
    await setTimeout(1);
    collectGarbage();
  }
  await setTimeout(1);
  return fg.memoryUsage();
}

/** The allocator's own bookkeeping moves a little. One byte lost in each step would show. */
function assertFlat(after, before) {
  assert.equal(after.gpu, before.gpu);
  assert.ok(after.heap - before.heap < 2048, `the heap grew by ${after.heap - before.heap} bytes`);
}

const batch = [fg.floats(new Float32Array(64).fill(0.5), [4, 16]), fg.ints([0, 1, 2, 3])];

function makeTrainer() {
  const net = new fg.Sequential(new fg.Linear(16, 64), fg.relu, new fg.Linear(64, 4));
  const train = fg.compileTraining(net, fg.adamW(), (x, y) => fg.crossEntropy(net.forward(x), y));
  return { net, train };
}

for (const device of devices) {
  describe(device, () => {
    test("10,000 steps need no more memory than 100, without the collector's help", async () => {
      await fg.init({ device });
      const { net, train } = makeTrainer();
      const take = async (steps) => {
        for (let step = 1; step <= steps; step++)
          await (step % 10 ? void train(...batch) : train(...batch));
      };
      await take(100);
      const before = await settledUsage();
      await take(10_000);
      assertFlat(fg.memoryUsage(), before);
      train.close();
      net.close();
    });

    for (const closes of [true, false]) {
      test(`100 rounds of compiling leave nothing, ${closes ? "with" : "without"} close()`, async () => {
        const rounds = async (count) => {
          for (let round = 0; round < count; round++) {
            const { net, train } = makeTrainer();
            await train(...batch);
            if (closes) for (const each of [train, net]) each.close();
          }
        };
        await rounds(100); // the table of handles grows to its size
        const before = await settledUsage();
        await rounds(100);
        if (closes) assert.equal(fg.memoryUsage().gpu, before.gpu);
        assertFlat(await settledUsage(), before);
      });
    }
  });
}

test("training, failing and generating leave nothing", async () => {
  await fg.init({ device: "cpu" });
  const round = async () => {
    const model = await fg.Gpt.train(someText, { steps: 2, layers: 1, width: 16, context: 8 });
    for await (const piece of model.stream("The")) if (piece) break;
    await assert.rejects(model.fineTune("short"), fg.InputError);
    assert.throws(() => fg.compile((x) => x.matmul(x))(batch[0]), fg.TraceError);
    model.close();
  };
  await round();
  const before = await settledUsage();
  for (let i = 0; i < 20; i++) await round();
  assertFlat(await settledUsage(), before);
});

/** A WebGPU whose last device the test can get at. */
function watchedGpu() {
  const dawn = create([]);
  const watched = {
    device: undefined,
    async requestAdapter() {
      const adapter = await dawn.requestAdapter();
      const requestDevice = async (options) =>
        (watched.device = await adapter.requestDevice(options));
      return { info: adapter.info, limits: adapter.limits, requestDevice };
    },
  };
  return watched;
}

test("a lost device rejects with DeviceLost, and the last save goes on on a new one", async () => {
  const gpu = watchedGpu();
  await fg.init({ device: "webgpu", gpu });
  const { net, train } = makeTrainer();
  await train(...batch);
  const checkpoint = await train.save();
  const expected = await train(...batch);

  const inFlight = train(...batch);
  gpu.device.destroy();
  await assert.rejects(inFlight, fg.DeviceLost);
  train(...batch);
  await assert.rejects(train(...batch), fg.DeviceLost);
  await assert.rejects(net.save(), fg.DeviceLost);

  await fg.init({ device: "webgpu", gpu });
  const next = makeTrainer().train;
  await next.load(checkpoint);
  assert.equal(await next(...batch), expected);
  const training = fg.Predictor.train(
    { examples: batch[0], labels: batch[1].data },
    { hidden: [4], onProgress: () => gpu.device.destroy() },
  );
  await assert.rejects(training, fg.DeviceLost);
});

test("work that the GPU refuses is an error, and not zeros", async () => {
  const gpu = watchedGpu();
  await fg.init({ device: "webgpu", gpu });
  const createBuffer = gpu.device.createBuffer.bind(gpu.device);
  gpu.device.createBuffer = (wanted) =>
    createBuffer(wanted.usage & 128 ? { ...wanted, size: 2 ** 50 } : wanted);
  const double = fg.compile((x) => x.mul(2));
  for (let call = 0; call < 2; call++) await assert.rejects(double(batch[0]), fg.FusegradError);
});

test("auto leaves a software adapter, or none, for the CPU, and says why", async () => {
  assert.match((await fg.init({ gpu: watchedGpu() })).reason, /software/);
  const gpu = { requestAdapter: async () => null };
  assert.deepEqual(await fg.init({ gpu }), {
    name: "cpu",
    description: "1 thread, WebAssembly SIMD",
    reason: "WebGPU found no GPU",
  });
  await assert.rejects(fg.init({ device: "webgpu", gpu }), /not available: WebGPU found no GPU/);
});
