// The packed package, in empty projects.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { chromium } from "@playwright/test";
import { build, createServer, preview } from "vite";

import { launchOptions } from "./chromium.ts";
import { assertNear, fusegrad, inProject, nativeLogits, scratchFile, someText } from "./harness.ts";

const run = (cwd, command, ...words) =>
  execFileSync(command, words, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
const examplesIn = (page) =>
  Array.from(
    readFileSync(inProject(page), "utf8").matchAll(/^```js\n([^]*?)^```/gm),
    ([, code]) => code,
  );
const [example] = examplesIn("README.md");
const tarball = scratchFile(
  run(inProject("web"), "npm", "pack", "--silent", "--pack-destination", scratchFile("")),
);

function projectWith(name, files) {
  const root = scratchFile(name);
  mkdirSync(root);
  for (const [file, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files }))
    writeFileSync(join(root, file), text);
  run(root, "npm", "install", "--offline", "--no-audit", tarball);
  return root;
}

const page = '<link rel="icon" href="data:,"><script type="module" src="/main.js"></script>';

/** Opens a page, and gives what `use` makes of it. `logged` resolves with the first line that fits. */
async function inChromium(server, webgpu, use) {
  const browser = await chromium.launch(launchOptions(webgpu));
  try {
    const tab = await browser.newPage();
    const failure = new Promise((_, reject) => tab.on("pageerror", reject));
    const logged = (pattern) =>
      tab.waitForEvent("console", {
        predicate: (line) => pattern.test(line.text()),
        timeout: 120_000,
      });
    return await Promise.race([
      failure,
      use(tab, logged, () => tab.goto(server.resolvedUrls.local[0])),
    ]);
  } finally {
    await browser.close();
    await server.close();
  }
}

test("in Node, the README's example trains, and its types check", () => {
  const typed = example.replace("forward(x)", "forward(x: fg.Tensor)");
  const root = projectWith("node", {
    "main.js": example,
    "typed.ts": `${typed}\n// @ts-expect-error\nfg.sum(1, "all");`,
  });
  assert.match(run(root, "node", "main.js"), /name: 'cpu'[^]*\[ 0, 1, 1, 0 \]$/);
  run(
    root,
    inProject("web/node_modules/.bin/tsc"),
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "typed.ts",
  );
});

test("the manual's examples run", () => {
  const root = projectWith(
    "manual",
    Object.fromEntries(examplesIn("docs/javascript.md").map((code, i) => [`${i}.js`, code])),
  );
  assert.match(run(root, "node", "0.js"), /\[ \[ 0, 1, 2 \], \[ 2, 1, 0 \] \] \[ 2, 4, 3, 3 \]$/);
  assert.match(run(root, "node", "1.js"), /label: 'cards'[^]*🍕/);
});

test("in Vite, it trains in development and as built, and the core is under 600 KB", async () => {
  const root = projectWith("vite", {
    "index.html": page,
    "main.js": `${example}\nwindow.all = fg;`,
  });
  const settings = { root, logLevel: "error" };
  await build(settings);
  const assets = readdirSync(join(root, "dist/assets")).map((name) =>
    readFileSync(join(root, "dist/assets", name)),
  );
  const size = assets.reduce((total, bytes) => total + gzipSync(bytes, { level: 9 }).length, 0);
  console.log(`the core takes ${size} bytes, gzipped`);
  assert.ok(size <= 600_000);
  for (const start of [
    () => preview(settings),
    async () => (await createServer(settings)).listen(),
  ])
    await inChromium(await start(), false, (_, logged, open) =>
      Promise.all([logged(/^\[0, 1, 1, 0\]$/), open()]),
    );
});

for (const device of ["cpu", "webgpu"]) {
  test(`in Chromium on ${device}, a GPT has the command line's logits, whichever trained it`, async () => {
    const main =
      'import * as fg from "fusegrad"; import * as emoji from "fusegrad/emoji"; Object.assign(window, { fg, emoji }); console.log("ready");';
    const settings = {
      root: projectWith(device, { "index.html": page, "main.js": main }),
      logLevel: "error",
    };
    const native = scratchFile(`${device}.safetensors`);
    fusegrad(
      "train",
      "gpt",
      scratchFile("text.txt", someText),
      "--out",
      native,
      "--steps",
      20,
      "--layers",
      1,
      "--width",
      32,
      "--context",
      16,
    );
    await build(settings);
    const found = await inChromium(
      await preview(settings),
      device === "webgpu",
      async (tab, logged, open) => {
        await Promise.all([logged(/ready/), open()]);
        return tab.evaluate(
          async ([device, text, bytes]) => {
            const { fg, emoji } = globalThis;
            const { name } = await fg.init({ device: device === "cpu" ? "auto" : device });
            const logits = async (model) => [
              ...(await model.analyze("the Software", { logits: true })).logits.data,
            ];
            const own = await fg.Gpt.train(text, {
              steps: 10,
              layers: 1,
              width: 32,
              context: 16,
              batch: 4,
            });
            return {
              name,
              file: [...(await own.save())],
              own: await logits(own),
              loaded: await logits(await fg.Gpt.load(Uint8Array.from(bytes))),
              emoji: await emoji.suggestEmoji("pizza", 1),
            };
          },
          [device, someText, [...readFileSync(native)]],
        );
      },
    );
    assert.deepEqual([found.name, found.emoji], [device, ["🍕"]]);
    assertNear(
      found.own,
      nativeLogits(scratchFile("browser.safetensors", Uint8Array.from(found.file)), "the Software"),
      1e-4,
    );
    assertNear(found.loaded, nativeLogits(native, "the Software"), 1e-4);
  });
}
