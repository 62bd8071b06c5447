// The GPT, the classifier and the MLP, beside the command line's.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { before, test } from "node:test";
import { gzipSync } from "node:zlib";

import * as fg from "fusegrad";
import { suggestEmoji } from "fusegrad/emoji";

import {
  assertNear,
  devices,
  fusegrad,
  inProject,
  nativeLogits,
  scratchFile,
  someText,
  tensorIn,
} from "./harness.ts";

const small = { layers: 1, heads: 2, width: 32, context: 16, batch: 8 };
const flags = (options) => Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
const prompt = "the Software";
const logitsOf = async (model) => (await model.analyze(prompt, { logits: true })).logits.data;
const textFile = scratchFile("text.txt", someText);
const nativeGpt = scratchFile("native.safetensors");
const nativeRun = fusegrad(
  "train",
  "gpt",
  textFile,
  "--out",
  nativeGpt,
  "--device",
  "cpu",
  ...flags({ ...small, steps: 30 }),
);

before(() => fg.init({ device: "cpu" }));

for (const device of devices) {
  test(`${device}: a GPT trains as on the command line, and its files go both ways`, async (t) => {
    t.after(() => fg.init({ device: "cpu" }));
    await fg.init({ device });
    const steps = [];
    const model = await fg.Gpt.train(someText, {
      ...small,
      steps: 30,
      onProgress: ({ step }) => steps.push(step),
    });
    assert.deepEqual(
      steps.filter((step) => step % 10 === 0),
      [10, 20, 30],
    );
    assertNear([model.report.validation.loss], [nativeRun.val_loss], 1e-3);
    assertNear(
      await logitsOf(model),
      nativeLogits(scratchFile("web.safetensors", await model.save()), prompt),
      1e-4,
    );
    assertNear(await logitsOf(await fg.Gpt.load(nativeGpt)), nativeLogits(nativeGpt, prompt), 1e-4);
  });
}

test("a model comes from a URL, a Response, a Blob or bytes", async (t) => {
  const bytes = readFileSync(nativeGpt);
  const server = createServer((request, response) =>
    response.writeHead(request.url === "/m" ? 200 : 404).end(bytes),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/m`;
  const { text } = fusegrad(
    "generate",
    nativeGpt,
    "--prompt",
    prompt,
    "--tokens",
    40,
    "--seed",
    3,
    "--device",
    "cpu",
  );
  for (const source of [
    url,
    new URL(url),
    await fetch(url),
    new Blob([bytes]),
    bytes,
    new Uint8Array(bytes).buffer,
  ])
    assert.equal(
      (await (await fg.Gpt.load(source)).generate(prompt, { tokens: 40, seed: 3 })).text,
      text,
    );
  await assert.rejects(
    fg.Gpt.load(`${url}issing`),
    /cannot read .*missing: the server answered 404/,
  );
  await assert.rejects(fg.TextClassifier.load(url), /^InputError: m: it holds .* 'gpt'/);
  await assert.rejects(
    fg.Gpt.load(new File([bytes.with(-9000, 1)], "mine.bin")),
    /^InputError: mine.bin: the tensor .* is damaged/,
  );
});

test("files of format version 1 open", async () => {
  const path = inProject("tests/references/version1/gpt.safetensors");
  const { text } = fusegrad("generate", path, "--tokens", 20, "--temperature", 0);
  assert.equal(
    (await (await fg.Gpt.load(path)).generate("", { tokens: 20, temperature: 0 })).text,
    text,
  );
});

test("streaming gives the whole text in pieces, and stops when it is aborted", async () => {
  const model = await fg.Gpt.load(nativeGpt);
  const pieces = await Array.fromAsync(model.stream(prompt, { tokens: 30, seed: 1 }));
  assert.equal(pieces.length, 30);
  assert.equal(pieces.join(""), (await model.generate(prompt, { tokens: 30, seed: 1 })).text);
  await assert.rejects(model.generate(prompt, { tokens: 1e9, signal: AbortSignal.timeout(30) }), {
    name: "TimeoutError",
  });
});

test("an abort leaves a checkpoint that resumes exactly, here and on the command line", async () => {
  const options = { ...small, steps: 30 };
  const controller = new AbortController();
  let resume;
  const aborted = fg.Gpt.train(someText, {
    ...options,
    signal: controller.signal,
    onProgress: ({ step }) => step === 10 && controller.abort(),
    onCheckpoint: (file) => (resume = file),
  });
  await assert.rejects(aborted, { name: "AbortError" });
  const [resumed, unbroken] = [
    await fg.Gpt.train(someText, { resume }),
    await fg.Gpt.train(someText, options),
  ];
  assert.deepEqual(await resumed.save(), await unbroken.save());
  const { val_loss } = fusegrad(
    "train",
    "gpt",
    textFile,
    "--out",
    scratchFile("half.safetensors", resume),
    "--resume",
  );
  assertNear([val_loss], [nativeRun.val_loss], 1e-3);
  await assert.rejects(
    fg.Gpt.train(someText, { ...small, steps: 1e8, signal: AbortSignal.timeout(50) }),
    { name: "TimeoutError" },
  );
});

test("fine-tuning learns the new text, and an adapter alone gives the same model", async () => {
  const base = await fg.Gpt.load(nativeGpt);
  const text = "one to ten, ten to one. ".repeat(200);
  const before = await base.evaluate(text);
  const tuned = await base.fineTune(text, { lora: 4, steps: 60 });
  assert.ok((await tuned.evaluate(text)).loss < before.loss - 0.3);
  assert.deepEqual(await base.evaluate(text), before);
  const attached = await fg.Gpt.load(nativeGpt, {
    adapter: await tuned.save({ adapterOnly: true }),
  });
  assertNear(await logitsOf(attached), await logitsOf(await fg.Gpt.load(await tuned.save())), 1e-4);
});

test("a GPT learns conversations, and chats", async () => {
  const turn = (question, answer) => [
    { role: "user", content: question },
    { role: "assistant", content: answer },
  ];
  const talks = Array.from({ length: 200 }, (_, i) =>
    i % 2 ? turn("cat", "mew") : turn("dog", "woof"),
  );
  const model = await fg.Gpt.train(talks, { ...small, context: 32, steps: 150 });
  const chat = model.chat();
  assert.equal((await chat.reply("dog", { temperature: 0 })).text, "woof");
  assert.deepEqual(chat.messages, turn("dog", "woof"));
});

test("bad data and options get clear errors", async () => {
  await assert.rejects(fg.Gpt.train("too short"), /9 .* 64|64 .* 9/);
  await assert.rejects(
    fg.Gpt.train(new File([Uint8Array.of(65, 10, 255)], "a.txt")),
    /^InputError: a.txt:2/,
  );
  await assert.rejects(fg.Gpt.train(someText, { layer: 2 }), /no setting 'layer'/);
  await assert.rejects(
    fg.Gpt.train(someText, { ...small, lr: 1e6 }),
    (error) => error instanceof fg.Diverged && /`lr`/.test(error.message),
  );
  await assert.rejects(
    fg.TextClassifier.train(inProject("tests/references/clean.parquet")),
    /clean.parquet is Parquet/,
  );
});

test("a classifier from a table or from examples predicts as on the command line", async () => {
  const examples = Array.from({ length: 120 }, (_, i) => ({
    text: `${["Café, tea", "bus and train", "snow ☔"][i % 3]} ${i}`,
    label: ["drink", "travel", "weather"][i % 3],
  }));
  const table = `Messages\r\n\r\nlabel;text\r\n${examples.map(({ text, label }) => `${label};${text}\r\n`).join("")}`;
  for (const data of [examples, new Blob([table])]) {
    const model = await fg.TextClassifier.train(data, { steps: 60 });
    assert.equal(model.validation.accuracy, 1);
    const path = scratchFile("classifier.safetensors", await model.save());
    const [native] = fusegrad("predict", path, "a café", "--top", 3).predictions;
    const [own] = await model.predict(["a café", "bus"], { top: 3 });
    assert.deepEqual(
      [own[0].label, own.map(({ label }) => label)],
      ["drink", native.map(({ label }) => label)],
    );
    assertNear(
      own.map((each) => each.probability),
      native.map((each) => each.probability),
    );
    const { confusions } = await model.evaluate([{ text: "bus and train", label: "drink" }]);
    assert.deepEqual(confusions, [{ actual: "drink", predicted: "travel", count: 1 }]);
  }
});

test("the emoji are the command line's", async () => {
  const [native] = fusegrad("predict", "builtin:emoji", "pizza tonight?", "--top", 5).predictions;
  assert.deepEqual(
    await suggestEmoji("pizza tonight?"),
    native.map(({ label }) => label),
  );
});

test("an MLP is the same from memory, from gzipped IDX files and on the command line", async () => {
  const labels = Array.from({ length: 90 }, (_, i) => i % 3);
  const pixels = labels.flatMap((label, i) =>
    [0, 1, 2, 3].map((pixel) => (pixel === label ? 200 : i)),
  );
  const idx = (sizes, values) =>
    Uint8Array.from([
      0,
      0,
      8,
      sizes.length,
      ...sizes.flatMap((size) => [0, 0, 0, size]),
      ...values,
    ]);
  const files = { examples: gzipSync(idx([90, 2, 2], pixels)), labels: idx([90], labels) };
  const examples = fg.floats(pixels, [90, 2, 2]);
  const model = await fg.Predictor.train({ examples, labels }, { steps: 50 });
  assert.deepEqual(
    await (await fg.Predictor.train(files, { steps: 50 })).save(),
    await model.save(),
  );
  assert.equal((await model.evaluate(files)).accuracy, 1);
  assert.deepEqual(await fg.readIdx(files.examples), examples);

  const out = scratchFile("mlp.safetensors");
  fusegrad(
    "train",
    "mlp",
    scratchFile("images", files.examples),
    "--labels",
    scratchFile("labels", files.labels),
    "--out",
    out,
    "--steps",
    50,
  );
  assertNear(
    (await model.predict(examples)).data,
    (await (await fg.Predictor.load(out)).predict(examples)).data,
    1e-3,
  );
  assertNear(tensorIn(await model.save(), "input.mean"), tensorIn(readFileSync(out), "input.mean"));
  await assert.rejects(
    model.evaluate({ ...files, examples: files.examples.subarray(0, 50) }),
    /cut short/,
  );
});

test("numbers in a table are read as natively", async () => {
  const rows = Array.from({ length: 200 }, (_, i) =>
    `${i / 8};${i % 7}e-1;${(3 * i) / 8 + 1}`.replaceAll(".", ","),
  );
  const table = scratchFile("line.csv", ["x;noise;y", ...rows].join("\n"));
  const model = await fg.Predictor.train(table, { regression: true, steps: 300 });
  const { rmse } = fusegrad("eval", scratchFile("line.safetensors", await model.save()), table);
  assert.ok(rmse < 1);
  assertNear([Math.sqrt((await model.evaluate(table)).loss)], [rmse], 1e-3);
  await assert.rejects(model.evaluate(new Blob(["x,noise,y\n1,0x10,2\n"])), /'0x10'/);
});

test("resuming needs no option again", async () => {
  const rows = Array.from({ length: 40 }, (_, i) => `${i % 7},${i % 5},room ${i},${i % 2}`);
  const table = new Blob([["a,b,words,c", ...rows].join("\n")]);
  for (const [kind, options] of [
    [fg.Predictor, { label: "a", ignore: ["words"], regression: true, hidden: [5] }],
    [fg.TextClassifier, { text: "words", label: "c", ngramsOnly: true, rows: 256 }],
  ]) {
    let resume;
    const run = { device: "cpu", steps: 8 };
    const whole = await kind.train(table, { ...run, ...options });
    const onCheckpoint = (file) => (resume = file);
    await kind.train(table, { ...run, ...options, stopAfter: 4, onCheckpoint });
    const resumed = await kind.train(table, { device: "cpu", resume });
    assert.deepEqual(await resumed.save(), await whole.save());
  }
});

test("a failed init leaves the device as it was, and an abort stops a load", async () => {
  const file = readFileSync(nativeGpt);
  await assert.rejects(fg.init({ device: "webgpu", gpu: { requestAdapter: async () => null } }));
  await fg.Gpt.load(file);
  await assert.rejects(fg.Gpt.load(file, { signal: AbortSignal.abort() }), { name: "AbortError" });
});
