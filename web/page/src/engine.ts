// The page's end of the worker, which does all the work.
import { wrap } from "comlink";
import type { Engine } from "./worker/main.js";

export const worker = new Worker(new URL("./worker/main.ts", import.meta.url), { type: "module" });
export const engine = wrap<Engine>(worker);
