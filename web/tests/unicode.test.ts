// Natively, Unicode is utf8proc's and patterns are PCRE2's; here they are JavaScript's.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import * as fg from "fusegrad";

import { assertNear, fusegrad, inProject, scratchFile } from "./harness.ts";

const phrases = [
  "Café cafe\u0301 CAFÉ naïve Straße STRASSE ẞ İstanbul ıI ΟΔΟΣ οδός ǅ ﬁn ½ ² ㎒ ｆｕｌｌ ᾼ ᾳ\u0301",
  "I'LL we'Ve it's IT’S don't 'ſ 12345 ٣٤٥ a_b a-b\u00ad so\u200bft \ufeffmark",
  "東京タワー 한국어 ᄒ\u1161\u11ab ภาษาไทย हिन्दी العربية עִבְרִית Ꭰꭰ",
  "👨‍👩‍👧 🏳️‍🌈 1️⃣ 🇩🇪  two  spaces\u00a0\u2003\u2028\u180e\u0085\ttab 𝐛𝐨𝐥𝐝",
];
const characters = Array.from({ length: 0x110000 - 32 }, (_, code) =>
  String.fromCodePoint(code + 32),
).filter((character) => !/[\p{Cn}\p{Co}\p{Cs}]/u.test(character));
/** Blocks that have not grown lately. PCRE2 and JavaScript may be a version of Unicode apart. */
const settled = characters.filter((character) =>
  /[\0-\u0870\u2000-\u20b0\u3000-\u9fff]/.test(character),
);

/** Each character inside a word. */
function linesOf(size, among = characters) {
  const words = among.map((character) => `a${character}b`);
  return Array.from(
    { length: words.length / size + 1 },
    (_, line) => `. ${words.slice(line * size, (line + 1) * size).join(" ")}`,
  );
}

test("n-gram hashes and unigram pieces", async () => {
  // The weights are nearly those of the start, so any other hash or piece moves the probabilities.
  const examples = phrases.map((text, label) => ({ text, label }));
  const model = await fg.TextClassifier.train(examples, {
    device: "cpu",
    steps: 1,
    ngrams: 512,
    rows: 4096,
    tokens: 16,
    hidden: 16,
  });
  const texts = [...phrases.flatMap((phrase) => phrase.split(" ")).filter(Boolean), ...linesOf(24)];
  const table = scratchFile(
    "texts.jsonl",
    texts.map((text) => JSON.stringify({ text })).join("\n"),
  );
  const { predictions } = fusegrad(
    "predict",
    scratchFile("model", await model.save()),
    "--file",
    table,
    "--device",
    "cpu",
  );
  const own = (await model.predict(texts)).map(([best]) => best.probability);
  assertNear(
    own,
    predictions.map(([best]) => best.probability),
    2e-6,
  );
  const [plain, accented] = await model.predict([texts.at(-9), `${texts.at(-9)}\u0301`]);
  assert.ok(Math.abs(plain[0].probability - accented[0].probability) > 2e-5);
});

const caseless = JSON.parse(
  readFileSync(inProject("tests/references/huggingface/split.json"), "utf8"),
);
caseless.pre_tokenizer.pretokenizers[0].pattern.Regex = String.raw`'(?i:[sdl-m]|ve)|(?i:[^\sa-t]e)|\b[a-zé]{2}|t\B|\s`;
const tokenizers = {
  caseless: scratchFile("caseless.json", JSON.stringify(caseless)),
  ...Object.fromEntries(
    ["plain", "digits", "spaced", "split"].map((name) => [
      name,
      inProject(`tests/references/huggingface/${name}.json`),
    ]),
  ),
  words: scratchFile(
    "words.txt",
    [...phrases.join(" ").toLowerCase().split(/\s+/), "a", "b", ...characters.slice(0, 9000)].join(
      "\n",
    ),
  ),
};
const sizes = { layers: 1, heads: 1, width: 8, context: 4, steps: 1, device: "cpu" };
const text = [...phrases, ...linesOf(50)].join("\n");
const textFile = scratchFile("text.txt", text);

for (const [name, path] of Object.entries(tokenizers)) {
  test(`the tokenizer '${name}'`, async () => {
    const model = await fg.Gpt.train(phrases.join("\n").repeat(9), {
      ...sizes,
      tokenizer: new URL(`file:${path}`),
    });
    const tried = name === "words" ? [...phrases, ...linesOf(50, settled)].join("\n") : text;
    assertNear(
      model.encode(tried).ids,
      fusegrad("tokenize", path, "--file", scratchFile("tried.txt", tried)).ids[0],
      0,
    );
  });
}

test("training a BPE tokenizer, whose tokens give any text back", async () => {
  const corpus = phrases.join("\n").repeat(9);
  const model = await fg.Gpt.train(corpus, { ...sizes, vocab: 400 });
  const native = scratchFile("bpe.json");
  fusegrad(
    "train",
    "tokenizer",
    scratchFile("corpus.txt", corpus),
    "--vocab",
    400,
    "--out",
    native,
  );
  const { ids } = model.encode(text);
  assertNear(ids, fusegrad("tokenize", native, "--file", textFile).ids[0], 0);
  assert.ok(model.decode(ids) === text);
  assert.equal(model.decode(model.encode("\ufeff\0 half \ud83d").ids), "\ufeff\0 half \ufffd");
});
