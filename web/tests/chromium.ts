import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Without one, Playwright takes its own. */
function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return (
    process.env.CHROMIUM ??
    ["chromium", "chromium-browser", "google-chrome"]
      .flatMap((name) => folders.map((folder) => join(folder, name)))
      .find(existsSync)
  );
}

const quiet = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

// The first flag gives a software adapter where there is no GPU. That takes seconds to compile
// each kernel's zeroing of workgroup memory, which the second flag leaves out.
const softwareGpu = ["--enable-unsafe-webgpu", "--enable-dawn-features=disable_workgroup_init"];

export function launchOptions(webgpu: boolean) {
  return { executablePath: findChromium(), args: [...quiet, ...(webgpu ? softwareGpu : [])] };
}
