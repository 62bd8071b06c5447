// The workloads in jax-js, with the whole step under one jit. Each use of an array consumes it, so
// `.ref` marks all uses but the last.
import { defaultDevice, init, jit, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";

function randomWeights(shape) {
  const size = shape.reduce((a, b) => a * b);
  const values = Float32Array.from({ length: size }, () => (Math.random() - 0.5) * 0.07);
  return np.array(values, { shape });
}

function crossEntropy(logits, targets) {
  const [rows, classes] = logits.shape;
  return nn.logSoftmax(logits).mul(nn.oneHot(targets, classes)).sum().div(-rows);
}

function mlp() {
  return {
    weights: [randomWeights([784, 256]), np.zeros([256]), randomWeights([256, 10]), np.zeros([10])],
    loss([w1, b1, w2, b2], x, y) {
      const hidden = nn.relu(np.dot(x.reshape([-1, 784]), w1).add(b1));
      return crossEntropy(np.dot(hidden, w2).add(b2), y);
    },
  };
}

function gpt({ layers, heads, width, context, batch, vocab }) {
  const matrix = (inputs, outputs) => randomWeights([inputs * width, outputs * width]);
  const makeBlock = () => ({
    gains: [np.ones([width]), np.ones([width])],
    qkv: [matrix(1, 1), matrix(1, 1), matrix(1, 1)],
    out: matrix(1, 1),
    up: matrix(1, 4),
    down: matrix(4, 1),
  });
  const norm = (x, gain) => nn.standardize(x, -1).mul(gain);

  function applyBlock(x, { gains, qkv, out, up, down }) {
    const normed = norm(x.ref, gains[0]);
    const [q, k, v] = qkv.map((w) => np.dot(normed.ref, w).reshape([batch, context, heads, -1]));
    normed.dispose();
    const attended = nn.dotProductAttention(q, k, v, { isCausal: true }).reshape([-1, width]);
    const y = x.add(np.dot(attended, out));
    return y.ref.add(np.dot(nn.gelu(np.dot(norm(y, gains[1]), up)), down));
  }

  return {
    weights: {
      tokens: randomWeights([vocab, width]),
      positions: randomWeights([context, width]),
      blocks: Array.from({ length: layers }, makeBlock),
      gain: np.ones([width]),
    },
    loss({ tokens, positions, blocks, gain }, ids, targets) {
      const looked = np.dot(nn.oneHot(ids, vocab), tokens.ref).reshape([batch, context, width]);
      const hidden = blocks.reduce(applyBlock, looked.add(positions).reshape([-1, width]));
      return crossEntropy(np.dot(norm(hidden, gain), tokens.transpose()), targets);
    },
  };
}

export async function prepare(sizes, mode) {
  await init(mode);
  defaultDevice(mode);
  const model = sizes ? gpt(sizes) : mlp();
  const [leaves, structure] = tree.flatten(model.weights);
  const lossOf = (weights, x, y) => model.loss(tree.unflatten(structure, weights), x, y);

  const adamwStep = jit((state, rate, x, y) => {
    const weights = state.map(([weight]) => weight.ref);
    const [loss, grads] = valueAndGrad(lossOf)(weights, x, y);
    const squares = grads.map((grad) => np.square(grad.ref).sum()).reduce((a, b) => a.add(b));
    const clip = np.minimum(np.reciprocal(np.sqrt(squares).add(1e-6)), 1);
    const next = state.map(([weight, mean, meanSquare], i) => {
      const grad = grads[i].mul(clip.ref);
      const m = mean.mul(0.9).add(grad.ref.mul(0.1));
      const v = meanSquare.mul(0.999).add(np.square(grad).mul(0.001));
      const move = m.ref.div(np.sqrt(v.ref).add(1e-8)).mul(rate.ref);
      return [weight.mul(1 - 3e-6).sub(move), m, v];
    });
    tree.dispose([clip, rate]);
    return [loss, next];
  });

  let state = leaves.map((weight) => [weight, np.zeros(weight.shape), np.zeros(weight.shape)]);
  let count = 0;
  const upload = (data) =>
    np.array(data, { dtype: data instanceof Int32Array ? np.int32 : np.float32 });
  return {
    step(x, y) {
      count += 1;
      const rate = (3e-4 * Math.sqrt(1 - 0.999 ** count)) / (1 - 0.9 ** count);
      const [loss, next] = adamwStep(state, upload(Float32Array.of(rate)), upload(x), upload(y));
      state = next;
      return loss;
    },
    read: (loss) => loss.jsAsync(),
    drop: (loss) => loss.dispose(),
  };
}
