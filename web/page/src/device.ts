// The choice of a device, and the line that says which one is in use.
import type { InitOptions } from "fusegrad";
import { engine, worker } from "./engine.js";
import { element, find } from "./ui/dom.js";
import { showProblem } from "./ui/problem.js";

const choice = find("#device-choice", HTMLSelectElement);
const status = find("#device-status");
const problem = find("#device-problem");
let runs = 0;

/** Opens the chosen device or, failing that, the best one there is. */
export async function connect(): Promise<void> {
  const device = await engine
    .useDevice(choice.value as InitOptions["device"])
    .catch((error: unknown) => {
      showProblem(problem, error);
      choice.value = "auto";
      return engine.useDevice("auto");
    });
  status.replaceChildren(
    element("b", "", `Running on ${device.name === "webgpu" ? "WebGPU" : "the CPU"}`),
    device.reason ?? device.description,
  );
}

/** A run stays on its device, so the choice is locked meanwhile. */
export async function holdingDevice<Value>(run: () => Promise<Value>): Promise<Value> {
  choice.disabled = ++runs > 0;
  try {
    return await run();
  } finally {
    choice.disabled = --runs > 0;
  }
}

export function setUpDevice(): void {
  const fail = (error: unknown): void => {
    status.textContent = "Not running";
    showProblem(problem, error);
  };
  worker.addEventListener("error", () => fail("The page could not start its work. Reload it."));

  const address = new URL(location.href);
  choice.value = address.searchParams.get("device") ?? "auto";
  choice.value ||= "auto";
  choice.addEventListener("change", () => {
    address.hash = location.hash;
    address.searchParams.set("device", choice.value);
    history.replaceState(null, "", address);
    problem.replaceChildren();
    connect().catch(fail);
  });
  connect().catch(fail);
}
