// The workloads in TensorFlow.js, on its WebAssembly or its JavaScript backend. Its Adam stands in
// for AdamW, which it lacks.
import * as tf from "@tensorflow/tfjs";
import "@tensorflow/tfjs-backend-wasm";

const matrix = (inputs, outputs) => tf.variable(tf.randomNormal([inputs, outputs], 0, 0.02));
const crossEntropy = (logits, targets) =>
  tf.losses.softmaxCrossEntropy(tf.oneHot(targets, logits.shape[1]), logits);

function mlp() {
  const [w1, b1, w2, b2] = [matrix(784, 256), matrix(1, 256), matrix(256, 10), matrix(1, 10)];
  return (x, y) =>
    crossEntropy(x.reshape([-1, 784]).matMul(w1).add(b1).relu().matMul(w2).add(b2), y);
}

function gpt({ layers, heads, width, context, batch, vocab }) {
  const size = width / heads;
  const mask = tf.linalg
    .bandPart(tf.ones([context, context]), -1, 0)
    .sub(1)
    .mul(1e9);
  const makeNorm = () => {
    const gain = tf.variable(tf.ones([width]));
    return (x) => {
      const centred = x.sub(x.mean(-1, true));
      return centred.mul(centred.square().mean(-1, true).add(1e-5).rsqrt()).mul(gain);
    };
  };
  const makeBlock = () => {
    const [norm1, norm2] = [makeNorm(), makeNorm()];
    const [out, ...qkv] = Array.from({ length: 4 }, () => matrix(width, width));
    const [up, down] = [matrix(width, 4 * width), matrix(4 * width, width)];
    return (x) => {
      const normed = norm1(x);
      const [q, k, v] = qkv.map((w) =>
        normed.matMul(w).reshape([batch, context, heads, size]).transpose([0, 2, 1, 3]),
      );
      const weights = q
        .matMul(k, false, true)
        .mul(size ** -0.5)
        .add(mask)
        .softmax();
      const y = x.add(weights.matMul(v).transpose([0, 2, 1, 3]).reshape([-1, width]).matMul(out));
      const hidden = norm2(y).matMul(up);
      return y.add(hidden.mul(hidden.mul(Math.SQRT1_2).erf().add(1).mul(0.5)).matMul(down));
    };
  };
  const [tokens, positions, norm] = [matrix(vocab, width), matrix(context, width), makeNorm()];
  const blocks = Array.from({ length: layers }, makeBlock);
  return (ids, targets) => {
    const looked = tf.oneHot(ids, vocab).toFloat().matMul(tokens).reshape([batch, context, width]);
    const hidden = blocks.reduce(
      (x, block) => block(x),
      looked.add(positions).reshape([-1, width]),
    );
    return crossEntropy(norm(hidden).matMul(tokens, false, true), targets);
  };
}

export async function prepare(sizes, mode) {
  tf.enableProdMode();
  await tf.setBackend(mode);
  const lossOf = sizes ? gpt(sizes) : mlp();
  const optimizer = tf.train.adam(3e-4);
  return {
    step: (x, y) =>
      tf.tidy(() => {
        const { value, grads } = tf.variableGrads(() => lossOf(tf.tensor(x), tf.tensor(y)));
        const squares = tf.addN(Object.values(grads).map((grad) => grad.square().sum()));
        const clip = squares.sqrt().add(1e-6).reciprocal().minimum(1);
        optimizer.applyGradients(
          Object.entries(grads).map(([name, grad]) => ({ name, tensor: grad.mul(clip) })),
        );
        return value;
      }),
    read: async (loss) => (await loss.data())[0],
    drop: (loss) => loss.dispose(),
  };
}
