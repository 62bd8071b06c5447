// The workloads in our own npm package, written from its layers as a user would.
import * as fg from "../../web/dist/src/index.js";

class Gpt extends fg.Module {
  constructor({ layers, heads, width, context, vocab }) {
    super();
    const init = fg.initializers.normal(0.02);
    this.tokens = new fg.Embedding(vocab, width, init);
    this.positions = new fg.Embedding(context, width, init);
    const makeBlock = () =>
      new fg.TransformerBlock(width, heads, { causal: true, bias: false, init });
    this.blocks = new fg.Sequential(...Array.from({ length: layers }, makeBlock));
    this.norm = new fg.LayerNorm(width, { bias: false });
  }

  forward(ids) {
    const hidden = this.blocks.forward(this.tokens.forward(ids).add(this.positions.weight));
    return this.norm.forward(hidden).matmul(this.tokens.weight.swapAxes(0, 1));
  }
}

export async function prepare(sizes, mode) {
  await fg.init({ device: mode === "wasm" ? "cpu" : mode });
  const model = sizes
    ? new Gpt(sizes)
    : new fg.Sequential(new fg.Linear(784, 256), fg.relu, new fg.Linear(256, 10));
  const [inputs, targets] = sizes
    ? Array(2).fill([sizes.batch, sizes.context])
    : [[128, 784], [128]];
  const loss = (x, y) => fg.crossEntropy(model.forward(x), y);
  const train = fg.compileTraining(model, fg.adamW({ lr: 3e-4 }), loss, { clipNorm: 1 });
  return {
    step: (x, y) => train(new fg.NdArray(x, inputs), new fg.NdArray(y, targets)),
    read: (loss) => loss,
    drop() {},
  };
}
