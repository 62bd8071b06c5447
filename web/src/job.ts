// Drives the library's long work from the event loop.
import { invoke, type Handle } from "./core.js";
import { awaited } from "./gpu-reader.js";
import { nextTask } from "./platform.js";

/** How long a job may keep the thread, in ms, before other tasks get a turn. */
const longestTurn = 10;

async function untilAborted(
  work: Promise<unknown>,
  signal: AbortSignal | undefined,
): Promise<void> {
  let stop = (): void => undefined;
  await new Promise<unknown>((resolve) => {
    stop = () => {
      resolve(undefined);
    };
    signal?.addEventListener("abort", stop);
    void work.then(resolve);
  });
  signal?.removeEventListener("abort", stop);
}

/** Yields after each piece of the work, and returns its value. Ending early cancels it. */
export async function* piecesOf(job: Handle, signal?: AbortSignal): AsyncGenerator<void, unknown> {
  try {
    for (let turnStart = performance.now(); ;) {
      signal?.throwIfAborted();
      const state = invoke("job.advance", job);
      const arrival = awaited();
      yield;
      if (state === "done") return invoke("job.get", job);
      if (state === "ready" && performance.now() - turnStart < longestTurn) continue;
      if (!signal?.aborted) await untilAborted(state === "ready" ? nextTask() : arrival, signal);
      turnStart = performance.now();
    }
  } finally {
    job.close();
  }
}

/** The job's value. It waits for `between` after each piece. */
export async function finish(
  job: Handle,
  signal?: AbortSignal,
  between?: () => Promise<void>,
): Promise<unknown> {
  const pieces = piecesOf(job, signal);
  try {
    for (;;) {
      const { done, value } = await pieces.next();
      if (done) return value;
      await between?.();
    }
  } finally {
    await pieces.return(undefined);
  }
}
