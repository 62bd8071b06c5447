// @genai-fi/nanogpt's own model and training step. Its first model is the one timed, since the
// second stops learning on large batches.
const inside = (path) => import(new URL(path, import.meta.resolve("@genai-fi/nanogpt")));

export async function prepare({ layers, heads, width, context, batch, vocab }, mode) {
  await import("@genai-fi/nanogpt");
  await (await inside("backend.js")).selectBackend("webgpu");
  const { default: createModel } = await inside("models/factory.js");
  const { default: Trainer } = await inside("training/BasicTrainer.js");
  const model = createModel({
    modelType: "GenAI_NanoGPT_v1",
    useRope: false,
    vocabSize: vocab,
    blockSize: context,
    nLayer: layers,
    nHead: heads,
    nEmbed: width,
    mlpFactor: 4,
  });
  const trainer = new Trainer(model, null, { learningRate: 3e-4, warmupSteps: 0, clipNorm: 1 });
  trainer.setMixedPrecision(mode === "mixed");

  // The package bundles its own TensorFlow.js, and does not export it.
  const upload = (ids) => globalThis._tfengine.makeTensor(ids, [batch, context], "int32");
  return {
    step(inputs, targets) {
      const [xs, ys] = [upload(inputs), upload(targets)];
      const loss = trainer.trainStep({}, { xs, ys });
      for (const tensor of [xs, ys]) tensor.dispose();
      return loss;
    },
    read: async (loss) => (await loss.data())[0],
    drop: (loss) => loss.dispose(),
  };
}
