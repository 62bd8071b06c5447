// Puts beside the compiled TypeScript all else that the package needs.
import { cpSync } from "node:fs";

const copies = {
  "generated/core.js": "dist/generated/core.js",
  "generated/core.wasm": "dist/generated/core.wasm",
  "generated/licenses": "dist/licenses",
  "../models/emoji/emoji.safetensors": "dist/generated/emoji.safetensors",
  "../models/emoji/README.md": "dist/EMOJI.md",
  "../LICENSE": "LICENSE",
  "../docs/javascript.md": "README.md",
};

for (const [from, to] of Object.entries(copies))
  cpSync(new URL(`../${from}`, import.meta.url), new URL(`../${to}`, import.meta.url), {
    recursive: true,
  });
