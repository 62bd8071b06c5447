// Has Dawn, Chromium's WebGPU, validate the shaders that the tests left behind. It is stricter than
// wgpu about barriers, constants and limits. Those in portable/ must fit WebGPU's default limits.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { create } from "webgpu";

// The null backend validates without compiling, but offers only the default limits.
const gpus = { portable: create(["backend=null"]), native: create([]) };

async function openDevice(kind) {
  const adapter = await gpus[kind].requestAdapter();
  const raised = [
    "maxComputeInvocationsPerWorkgroup",
    "maxComputeWorkgroupSizeX",
    "maxComputeWorkgroupStorageSize",
    "maxStorageBuffersPerShaderStage",
  ];
  const names = kind === "portable" ? [] : raised;
  const requiredLimits = Object.fromEntries(names.map((name) => [name, adapter.limits[name]]));
  return adapter.requestDevice({ requiredLimits });
}

async function faultsOf(device, code) {
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code });
  device.createComputePipeline({ layout: "auto", compute: { module } });
  const error = await device.popErrorScope();
  const { messages } = await module.getCompilationInfo();
  return [...(error ? [error] : []), ...messages].map((fault) => fault.message);
}

const divergentBarrier = `@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) { if (i == 0u) { workgroupBarrier(); } }`;

let failures = 0;
for (const kind of ["portable", "native"]) {
  const device = await openDevice(kind);
  if ((await faultsOf(device, divergentBarrier)).length === 0) {
    throw new Error("Dawn accepted a shader that browsers refuse");
  }
  const folder = join(process.argv[2], kind);
  const names = readdirSync(folder);
  if (names.length === 0) throw new Error(`no shaders in ${folder}`);
  for (const name of names) {
    const faults = await faultsOf(device, readFileSync(join(folder, name), "utf8"));
    if (faults.length > 0) console.error(`${join(folder, name)}: ${faults[0]}`);
    failures += faults.length;
  }
  console.log(`${names.length} ${kind} shaders`);
  device.destroy();
}
process.exit(failures > 0 ? 1 : 0);
