// Calls into the WebAssembly, and the lifetimes of what it holds for JavaScript.
import * as errors from "./errors.js";

/** What web/bindings/invoke.cpp and Emscripten export. */
export interface Core {
  invoke(binding: number, values: unknown[], site: Site | undefined): unknown;
  release(handle: number): void;
  bindingNames(): string[];
  FS: {
    mkdirTree(path: string): void;
    rmdir(path: string): void;
    writeFile(path: string, bytes: Uint8Array): void;
    readFile(path: string): Uint8Array<ArrayBuffer>;
    unlink(path: string): void;
    analyzePath(path: string): { exists: boolean };
  };
}

interface Site {
  file: string;
  line: number;
}
type AnyFunction = (...values: never[]) => unknown;

let loaded: Core | undefined;
let numbers = new Map<string, number>();
/** The callbacks and handles that the running call has been given. */
let given: object[] = [];
let runningCallback: unknown;
let onUse: ((handle: Handle) => void) | undefined;

export function setCore(instance: Core): void {
  loaded = instance;
  numbers = new Map(instance.bindingNames().map((name, number) => [name, number]));
}

export function core(): Core {
  if (!loaded) throw new errors.InputError("fusegrad is not loaded yet; first `await init()`");
  return loaded;
}

/** Has `using` close it, where the language has that. */
export abstract class Closable {
  /** Frees its memory at once. Otherwise the garbage collector does, some time later. */
  abstract close(): void;

  [Symbol.dispose](): void {
    this.close();
  }
}

const collected = new FinalizationRegistry<number>((id) => {
  core().release(id);
});

/** An object in the WebAssembly's memory. */
export class Handle {
  /** @internal */
  readonly id: number;
  /** @internal It may call those callbacks, which the WebAssembly holds only weakly. */
  readonly needs = given;

  /** @internal */
  constructor(id: number) {
    this.id = id;
    collected.register(this, id, this);
  }

  close(): void {
    if (collected.unregister(this)) core().release(this.id);
  }
}

class Failure {
  readonly error: unknown;
  readonly isOurs: boolean;

  constructor(error: unknown, isOurs: boolean) {
    this.error = error;
    this.isOurs = isOurs;
  }
}

/** The core's messages are the command line's: they name files by their paths, and options as flags. */
function reworded(message: string): string {
  return message
    .replace(/\/files\/\d+\//g, "")
    .replace(
      /(?<=[ (])--([a-z][a-z-]+)/g,
      (_, flag: string) =>
        `\`${flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())}\``,
    );
}

/** The part of the host that serves the bindings' calls. */
export const callSupport = {
  fail: (kind: keyof typeof errors, message: string): Failure =>
    new Failure(new errors[kind](reworded(message)), true),
  rethrow: (error: unknown): Failure => new Failure(error, false),
  makeHandle: (id: number): Handle => new Handle(id),

  idOf(value: unknown): number | undefined {
    const handle =
      value instanceof Handle ? value : (value as { handle?: unknown } | undefined)?.handle;
    if (!(handle instanceof Handle)) return undefined;
    given.push(handle);
    onUse?.(handle);
    return handle.id;
  },

  weaken(callback: unknown): WeakRef<object> | undefined {
    if (typeof callback !== "function") return undefined;
    given.push(callback);
    return new WeakRef(callback);
  },

  callBack(
    reference: WeakRef<(...values: unknown[]) => unknown>,
    values: unknown[],
  ): { threw: boolean; value: unknown } {
    const outer = runningCallback;
    try {
      const callback = reference.deref();
      runningCallback = callback;
      return { threw: false, value: callback?.(...values) };
    } catch (error) {
      return { threw: true, value: error };
    } finally {
      runningCallback = outer;
    }
  },
};

/** Where `callee` was called from. Cutting the stack there works in a bundle too. */
function siteOf(callee: AnyFunction): Site | undefined {
  if (callee === runningCallback || !("captureStackTrace" in Error)) return undefined;
  const holder = { stack: "" };
  Error.captureStackTrace(holder, callee);
  const [, file, line] = /([^/\\(@\s?]+)(?:\?\S*?)?:(\d+):\d+\)?$/m.exec(holder.stack) ?? [];
  return file ? { file, line: Number(line) } : undefined;
}

/** With a `callee`, errors name the line that called that public function. */
export function invokeFrom(
  callee: AnyFunction | undefined,
  name: string,
  values: unknown[],
): unknown {
  const outer = given;
  given = [];
  try {
    const result = core().invoke(numbers.get(name) ?? -1, values, callee && siteOf(callee));
    if (!(result instanceof Failure)) return result;
    if (result.isOurs && "captureStackTrace" in Error)
      Error.captureStackTrace(result.error as Error, callee ?? invokeFrom);
    throw result.error;
  } finally {
    given = outer;
  }
}

export function invoke(name: string, ...values: unknown[]): unknown {
  return invokeFrom(undefined, name, values);
}

/** Calls a binding that makes an object. */
export function create(name: string, ...values: unknown[]): Handle {
  return invokeFrom(undefined, name, values) as Handle;
}

/** Runs `work`, and adds each handle that it passes on to `used`. */
export function watchingHandles<Value>(used: Set<Handle>, work: () => Value): Value {
  const outer = onUse;
  onUse = (handle) => used.add(handle);
  try {
    return work();
  } finally {
    onUse = outer;
  }
}
