import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const devices = ["cpu", "webgpu"] as const;
export const inProject = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const someText = readFileSync(inProject("LICENSE"), "utf8").repeat(4);

const scratch = mkdtempSync(join(tmpdir(), "fusegrad-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** A path in a temporary folder, with these contents if there are any. */
export function scratchFile(name: string, contents?: string | Uint8Array) {
  if (contents !== undefined) writeFileSync(join(scratch, name), contents);
  return join(scratch, name);
}

/** The JSON of the native command. */
export function fusegrad(...words: (string | number)[]) {
  const all = [...words.map(String), "--json"];
  return JSON.parse(
    execFileSync(inProject("build/bin/fusegrad"), all, {
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 1 << 28,
    }),
  );
}

/** The f32 tensor of a safetensors file. */
export function tensorIn(file: Uint8Array, name: string) {
  const start = 8 + new DataView(file.buffer, file.byteOffset).getUint32(0, true);
  const [first, end] = JSON.parse(new TextDecoder().decode(file.subarray(8, start)))[name]
    .data_offsets;
  return new Float32Array(new Uint8Array(file.subarray(start + first, start + end)).buffer);
}

/** By the native library. */
export function nativeLogits(model: string, text: string) {
  execFileSync(inProject("build/bin/logits"), [model, text, scratchFile("logits")]);
  return tensorIn(readFileSync(scratchFile("logits")), "logits");
}

export function assertNear(
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  tolerance = 1e-5,
) {
  assert.equal(actual.length, expected.length);
  for (let i = 0; i < actual.length; i++)
    assert.ok(
      Math.abs(actual[i] - expected[i]) <= tolerance,
      `[${i}] is ${actual[i]}, not ${expected[i]}`,
    );
}
