// Prints the process's memory during 10,000 steps, and during 100 rounds of compiling and closing.
//   node --expose-gc memory.mjs cpu|webgpu
import * as fg from "../../web/dist/src/index.js";

const { description } = await fg.init({ device: process.argv[2] });
const batch = [
  fg.floats(Float32Array.from({ length: 32 * 784 }, Math.random), [32, 784]),
  fg.ints(new Int32Array(32)),
];

async function train(steps, report) {
  const net = new fg.Sequential(new fg.Linear(784, 256), fg.relu, new fg.Linear(256, 10));
  const step = fg.compileTraining(net, fg.adamW(), (x, y) => fg.crossEntropy(net.forward(x), y));
  for (let done = 1; done <= steps; done++) {
    await step(...batch);
    if (report && done % (steps / 5) === 0) print(`step ${done}`);
  }
  for (const each of [step, net]) each.close();
}

function print(when) {
  globalThis.gc();
  const all = { ...fg.memoryUsage(), process: process.memoryUsage().rss };
  console.log(
    when,
    ...Object.entries(all).map(([name, bytes]) => `${name} ${(bytes / 1e6).toFixed(2)} MB`),
  );
}

console.log(description);
await train(10_000, true);
for (let round = 1; round <= 100; round++) {
  await train(2, false);
  if (round % 20 === 0) print(`round ${round}`);
}
