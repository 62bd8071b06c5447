import { defineConfig } from "@playwright/test";

import { launchOptions } from "./tests/chromium.ts";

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
  // A test with the tag of one device is for that one alone.
  projects: [
    { name: "cpu", grepInvert: /@webgpu/, use: { launchOptions: launchOptions(false) } },
    { name: "webgpu", grepInvert: /@cpu/, use: { launchOptions: launchOptions(true) } },
  ],
  webServer: {
    command: `npx vite build page --logLevel warn && npx vite preview page --port ${port} --strictPort --base ${base}`,
    url: baseURL,
    // So that Vite removes its lock.
    gracefulShutdown: { signal: "SIGTERM", timeout: 5000 },
  },
});
