import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found =
    process.env.CHROMIUM ??
    ["chromium", "chromium-browser", "google-chrome"]
      .flatMap((name) => folders.map((folder) => join(folder, name)))
      .find(existsSync);
  if (!found) throw new Error("there is no Chromium on the PATH; install it, or set CHROMIUM");
  return found;
}

const quiet = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const project = (name: string, ...flags: string[]) => ({
  name,
  grepInvert: new RegExp(`@(?!${name})`), // a tag keeps a test to one project
  use: { launchOptions: { executablePath: findChromium(), args: [...quiet, ...flags] } },
});

// Under a sub-path, as on most static hosts.
const [port, base] = [4183, "/some/folder/"];
const baseURL = `http://localhost:${port}${base}`;

export default defineConfig({
  testDir: "tests/page",
  outputDir: "test-results",
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  timeout: 300_000,
  expect: { timeout: 120_000 },
  use: { baseURL, viewport: { width: 1440, height: 900 }, actionTimeout: 120_000 },
  // The first flag gives a software adapter where there is no GPU. That takes seconds to compile
  // each kernel's zeroing of workgroup memory, which the second flag leaves out.
  projects: [
    project("cpu"),
    project("webgpu", "--enable-unsafe-webgpu", "--enable-dawn-features=disable_workgroup_init"),
  ],
  webServer: {
    command: `npx vite build page --logLevel warn && npx vite preview page --port ${port} --strictPort --base ${base}`,
    url: baseURL,
    // So that Vite removes its lock.
    gracefulShutdown: { signal: "SIGTERM", timeout: 5000 },
  },
});
