// Models that a user writes in TypeScript.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, describe, test } from "node:test";

import * as fg from "fusegrad";

import { assertNear, devices, inProject, tensorIn } from "./harness.ts";

class Net extends fg.Module {
  hidden = new fg.Linear(2, 16);
  dropout = new fg.Dropout(0.1);
  out = new fg.Linear(16, 2);

  forward(x) {
    return this.out.forward(this.dropout.forward(this.hidden.forward(x).relu()));
  }
}

const x = fg.floats([0, 0, 0, 1, 1, 0, 1, 1], [4, 2]);
const y = fg.ints([0, 1, 1, 0]);
const trainerOf = (net, options?) =>
  fg.compileTraining(
    net,
    fg.adamW({ lr: 0.03 }),
    (x, y) => fg.crossEntropy(net.forward(x), y),
    options,
  );
const thisLine = () => /:(\d+):\d+\)?$/m.exec(new Error().stack.split("\n")[2])[1];

for (const device of devices) {
  describe(device, () => {
    before(async () => assert.equal((await fg.init({ device })).name, device));

    test("learns XOR, and a forward function sees the live weights", async () => {
      const net = new Net();
      const predict = fg.compile((x) => ({ classes: net.forward(x).argmax(-1) }));
      const train = trainerOf(net);
      await predict(x);
      for (let step = 0; step < 200; step++) train(x, y);
      assert.deepEqual((await predict(x)).classes.toList(), [0, 1, 1, 0]);
      assert.equal(train.device, device);
    });

    test("ops take defaults, options, lists and numbers", async () => {
      const f = fg.compile((a) => [
        a.sum(),
        a.sum(undefined, true),
        a.mean(0),
        a.slice(1, 1),
        fg.concat([a, a.mul(-0.5)], 1),
        a.topK(1).indices,
        fg.where(a.gt(2).and(a.ne(4)), 1.5, a),
        a.splitInto([1, 1], 0)[1],
        a.reshape([1, 1, 2, 2]).maxPool2d([1, 2], { stride: 1 }),
      ]);
      const outputs = await f(
        fg.floats([
          [1, 2],
          [3, 4],
        ]),
      );
      assert.equal(
        JSON.stringify(outputs.map((each) => each.toList())),
        "[10,[[10]],[2,3],[[2],[4]],[[1,2,-0.5,-1],[3,4,-1.5,-2]],[[1],[1]],[[1,2],[1.5,4]],[[3,4]],[[[[2],[4]]]]]",
      );
    });

    test("gradients are those of calculus, or of a rule", async () => {
      const f = fg.compile((a) => [
        fg.grad(fg.recompute(() => a.sin().mul(a)).sum(), [a])[0],
        fg.grad(fg.withGradient(a.floor(), [a], (_, g) => [g.mul(3)]).sum(), [a])[0],
      ]);
      const [chain, rule] = await f(Float32Array.of(0.5, 2));
      assertNear(
        chain.data,
        [0.5, 2].map((a) => Math.sin(a) + a * Math.cos(a)),
      );
      assertNear(rule.data, [3, 3]);
    });

    test("an input can be changed as soon as the call returns", async () => {
      const total = fg.compile((a, b) => a.sum().add(b));
      const values = new Float32Array(5000);
      const results = [1, 2, 3].map((value) => total(values.fill(value).subarray(1000), value));
      values.fill(0);
      assert.deepEqual(
        (await Promise.all(results)).map((each) => each.item()),
        [4001, 8002, 12003],
      );
    });

    test("results stay apart, however late they are awaited", async () => {
      const total = new fg.Variable(0);
      const add = fg.compile((amount) => (total.assign(total.add(amount)), total));
      const results = Array.from({ length: 50 }, (_, i) => add(i));
      assert.deepEqual(
        (await Promise.all(results)).map((each) => each.item()),
        results.map((_, i) => (i * (i + 1)) / 2),
      );
      assert.equal((await total.read()).item(), 1225);
    });

    test("10 steps, a save, a load and 10 more are 20 steps", async () => {
      const [first, second] = [new Net(), new Net()].map((net) =>
        trainerOf(net, { schedule: fg.schedule.warmup(5, fg.schedule.cosine(15)) }),
      );
      for (let step = 0; step < 10; step++) first(x, y);
      const saving = first.save({ metadata: { note: "half" } });
      for (let step = 0; step < 10; step++) first(x, y);
      assert.equal((await second.load(new Blob([await saving]))).note, "half");
      for (let step = 0; step < 10; step++) second(x, y);
      assert.deepEqual(await second.save(), await first.save());
    });

    test("an id outside its table is an error, also if it is computed", async () => {
      const table = new fg.Embedding(3, 2);
      assert.throws(
        () => fg.compile((ids) => table.forward(ids))(fg.ints([7])),
        /models.test.ts:\d+: embedding: .*7/,
      );
      await assert.rejects(
        fg.compile((ids) => table.forward(ids.mul(ids)))(fg.ints([2])),
        fg.InputError,
      );
    });
  });
}

describe("tracing", () => {
  before(() => fg.init({ device: "cpu" }));

  test("every op of the header is in the package", () => {
    const declared = readFileSync(inProject("include/fusegrad/ops.h"), "utf8").matchAll(
      /^Tensor (?!operator)(\w+)\(/gm,
    );
    const names = Array.from(declared, ([, name]) =>
      name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()),
    );
    assert.ok(names.length > 60);
    assert.deepEqual(
      names.filter((name) => typeof fg[name] !== "function"),
      [],
    );
  });

  test("a mistake names the user's line", () => {
    const net = new Net();
    for (const [line, body, text] of [
      [thisLine(), (a) => fg.matmul(a, a), "matmul: [4, 2] and [4, 2]"],
      [thisLine(), (a) => a.add(fg.zeros([3])), "add: "],
      [thisLine(), (a) => net.out.forward(a), "out.weight: "],
      [thisLine(), (a) => a.sum("0"), "sum: axes must be an array, not '0'"],
      [thisLine(), (a) => a.rotary({ bass: 1 }), "rotary: an option must be one of base, halves"],
      [thisLine(), () => fg.relu(x), "relu: x must be a tensor"],
    ])
      assert.throws(
        () => fg.compile(body)(x),
        (error) =>
          error instanceof fg.InputError &&
          error.message.startsWith(`models.test.ts:${line}: ${text}`),
      );
  });

  test("what JavaScript would let pass is refused", () => {
    let kept;
    fg.compile((a) => (kept = a))(x);
    const loose = new fg.Linear(2, 2);
    const net = new Net();
    assert.throws(() => fg.compile((a) => a.add(kept))(x), /another compiled function/);
    assert.throws(() => fg.compile((a) => a + 1)(x), /a.add\(b\)/);
    assert.throws(() => fg.compile(async (a) => a)(x), /async/);
    assert.throws(() => fg.compile((a) => a)([1, 2]), /must be an NdArray/);
    assert.throws(() => fg.floats([[1, 2], [3]]), /one length/);
    assert.throws(() => fg.ints([0.5]), /integer/);
    assert.throws(
      () => fg.compileTraining(net, fg.sgd(), (a) => loose.forward(net.forward(a)).sum())(x),
      /would not be trained/,
    );
    assert.throws(
      () => fg.compile(() => fg.zeros([2 ** 30]).add(fg.uniform([2 ** 30])))(),
      fg.LimitError,
    );
    net.close();
    assert.throws(() => fg.compile((a) => net.forward(a))(x), /closed/);
  });

  test("the user's own error passes through, and the function goes on working", async () => {
    const own = new RangeError("mine");
    const f = fg.compile((a) => {
      if (a.rank === 2) throw own;
      return a.neg();
    });
    assert.throws(
      () => f(x),
      (error) => error === own,
    );
    assert.equal((await f(2)).item(), -2);
  });

  test("parameters and captures are named after properties", async () => {
    class Model extends fg.Module {
      gain = new fg.Parameter([4], () => Float32Array.of(1, 2, 3, 4));
      blocks = [new fg.TransformerBlock(4, 2, { causal: true, bias: false, activation: fg.relu })];
      again = this.blocks[0];
    }
    const model = new Model();
    const f = fg.compile((a) => model.again.forward(a.mul(model.gain)), {
      captures: ["*.weights"],
    });
    const { captures } = await f.capture(
      fg.floats([
        [
          [1, 0, 0, 1],
          [0, 1, 1, 0],
        ],
      ]),
    );
    assertNear(captures["blocks.0.attention.weights"].at(0).at(1).at(0).data, [1, 0]);
    assert.deepEqual([...model.parameters().keys()].slice(0, 3), [
      "gain",
      "blocks.0.norm1.weight",
      "blocks.0.attention.qkv.weight",
    ]);
    assert.equal(model.parameterCount, 4 + 2 * 4 + 12 * 4 * 4);
    assertNear(tensorIn(await model.save(), "gain"), [1, 2, 3, 4], 0);
  });

  test("optimisers, groups and schedules of one's own", async () => {
    const [a, b, c] = [0, 1, 2].map(() => new fg.Parameter([1], fg.initializers.constant(1)));
    const adagrad = {
      lr: 0.5,
      update({ weight, grad, lr, slot }) {
        const squares = slot("squares");
        squares.assign(squares.add(grad.square()));
        return weight.sub(lr.mul(grad).div(squares.sqrt()));
      },
    };
    const train = fg.compileTraining([a, b, c], adagrad, () => a.add(b).add(c).mul(2).sum(), {
      groups: { 1: fg.sgd({ lr: 0.25 }) },
      frozen: ["2"],
      schedule: (step) => fg.div(1, step.add(1)),
    });
    assert.equal(await train(), 6);
    await train();
    const values = await Promise.all([a, b, c].map(async (each) => (await each.read()).item()));
    assertNear(values, [1 - 0.5 - 0.25 / Math.SQRT2, 1 - 0.5 - 0.25, 1]);
  });

  test("a seed fixes the first weights, and a file that does not fit changes none", async () => {
    const [first, second] = [0, 0].map((seed) => (fg.manualSeed(seed), new Net()));
    const file = await first.save();
    await assert.rejects(
      second.load(await new fg.Linear(2, 2).save()),
      /^InputError: model: the tensor 'bias'/,
    );
    await assert.rejects(second.load(file.slice(0, -8)), /out.bias/);
    await assert.rejects(second.load("no/such/file"), /cannot read no\/such\/file/);
    assert.deepEqual(await second.save(), file);
    second.reset(1);
    assert.notDeepEqual(await second.save(), file);
  });
});
