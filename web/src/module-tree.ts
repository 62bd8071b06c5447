// Finds the layers of a model among its properties, which also give them their dotted names.
import { create, invoke, type Handle } from "./core.js";
import type { Variable } from "./tensor.js";

/** What the library holds for a layer or a parameter. */
export interface Leaf {
  handle: Handle;
  /** By their names within it. */
  parameters: [string, Variable][];
  name: string;
}

const leaves = new WeakMap<object, Leaf>();
const parts = new WeakSet<object>();
const living = new Set<WeakRef<object>>();
const collected = new FinalizationRegistry<WeakRef<object>>((reference) =>
  living.delete(reference),
);
const references = new WeakMap<object, WeakRef<object>>();

/** Notes a module or a parameter. */
export function register(part: object, leaf?: Leaf): void {
  if (leaf) leaves.set(part, leaf);
  if (parts.has(part)) return;
  const reference = new WeakRef(part);
  parts.add(part);
  living.add(reference);
  references.set(part, reference);
  collected.register(part, reference);
}

/** Visits each part once, through arrays, maps and plain objects. */
function walk(
  value: unknown,
  path: string,
  seen: Set<unknown>,
  visit: (part: object, path: string) => void,
): void {
  if (typeof value !== "object" || value === null || seen.has(value)) return;
  const isPart = parts.has(value);
  if (
    !isPart &&
    !Array.isArray(value) &&
    !(value instanceof Map) &&
    Object.getPrototypeOf(value) !== Object.prototype
  )
    return;
  seen.add(value);
  if (isPart) visit(value, path);
  for (const [key, member] of value instanceof Map
    ? (value as Map<unknown, unknown>)
    : Object.entries(value))
    walk(member, path ? `${path}.${String(key)}` : String(key), seen, visit);
}

export function leavesOf(model: object): [string, Leaf][] {
  const found: [string, Leaf][] = [];
  walk(model, "", new Set(), (part, path) => {
    const leaf = leaves.get(part);
    if (leaf) found.push([path, leaf]);
  });
  return found;
}

export function closeAll(model: object): void {
  walk(model, "", new Set(), (part) => {
    const leaf = leaves.get(part);
    leaf?.handle.close();
    for (const [, variable] of leaf?.parameters ?? []) variable.handle.close();
    leaves.delete(part);
    living.delete(references.get(part) as WeakRef<object>);
  });
}

/**
 * Tells each layer its name, for captures and messages; those of `model` go by their names in it.
 * Gives the layers that belong to nothing.
 */
export function nameLayers(model: object = []): Leaf[] {
  const all = Array.from(living, (reference) => reference.deref() ?? []);
  const held = new Set<object>();
  for (const part of all) walk(part, "", new Set(), (member, path) => path && held.add(member));
  const loose: Leaf[] = [];
  const seen = new Set();
  for (const root of [model, ...all.filter((part) => !held.has(part))]) {
    walk(root, "", seen, (part, path) => {
      const leaf = leaves.get(part);
      if (!leaf) return;
      if (leaf.name !== path) invoke("rename", leaf.handle, (leaf.name = path));
      if (part === root && root !== model) loose.push(leaf);
    });
  }
  return loose;
}

/** Runs `work` on the model as the library's Module. */
export function withModule<Value>(model: object, work: (module: Handle) => Value): Value {
  nameLayers(model);
  const found = leavesOf(model);
  const module = create(
    "join",
    found.map(([path]) => path),
    found.map(([, leaf]) => leaf.handle),
  );
  try {
    return work(module);
  } finally {
    module.close();
  }
}
