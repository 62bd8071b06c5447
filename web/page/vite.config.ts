import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** Puts each part's markup in its place at build time, so that the page parses no HTML itself. */
const includeParts: Plugin = {
  name: "include-parts",
  transformIndexHtml: {
    order: "pre",
    handler: (html) =>
      html.replace(/<!-- include (\S+) -->/g, (_, path: string) =>
        readFileSync(new URL(path, import.meta.url), "utf8"),
      ),
  },
};

export default defineConfig({
  base: "./",
  plugins: [includeParts],
  worker: { format: "es" },
  // The Content-Security-Policy allows no data: addresses.
  build: { assetsInlineLimit: 0, target: "es2022" },
});
