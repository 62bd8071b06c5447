// Users' data, as the files that the library's readers and writers work on.
import { core, create } from "./core.js";
import { InputError, LimitError } from "./errors.js";
import { finish } from "./job.js";
import { fetchBytes } from "./platform.js";

/** A URL or, in Node, a path; a Blob or a File; a Response; or bytes. */
export type Source = string | URL | Blob | Response | ArrayBuffer | ArrayBufferView;

export interface SaveOptions {
  /** Below 32, matrices are rounded to take less room. @default 32 */
  bits?: 32 | 16 | 8 | 4;
}

const mostUnzippedBytes = 2 ** 30;
let folders = 0;

export function isSource(value: unknown): value is Source {
  return (
    typeof value === "string" ||
    ArrayBuffer.isView(value) ||
    [URL, Blob, Response, ArrayBuffer].some((type) => value instanceof type)
  );
}

function nameOf(source: Source): string | undefined {
  if (source instanceof Blob) return (source as Partial<File>).name;
  const address =
    source instanceof Response
      ? source.url
      : typeof source === "string" || source instanceof URL
        ? String(source)
        : "";
  return /^(data|blob):/.test(address)
    ? undefined
    : /^https?:/.test(address)
      ? new URL(address).pathname
      : address;
}

async function bytesOf(
  source: Source,
  signal: AbortSignal | undefined,
): Promise<Uint8Array<ArrayBuffer>> {
  if (typeof source === "string" || source instanceof URL) return fetchBytes(source, signal);
  if (ArrayBuffer.isView(source))
    return new Uint8Array(source.buffer as ArrayBuffer, source.byteOffset, source.byteLength);
  if (source instanceof Response && !source.ok)
    throw new InputError(`cannot read ${source.url}: the server answered ${source.status}`);
  return new Uint8Array(source instanceof ArrayBuffer ? source : await source.arrayBuffer());
}

async function unzipped(bytes: Uint8Array<ArrayBuffer>, name: string): Promise<Uint8Array> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next) {
      if ((size += chunk.length) > mostUnzippedBytes) throw new Error();
      next.enqueue(chunk);
    },
  });
  try {
    const stream = new Blob([bytes])
      .stream()
      .pipeThrough(new DecompressionStream("gzip"))
      .pipeThrough(limit);
    return new Uint8Array(await new Response(stream).arrayBuffer());
  } catch (cause) {
    if (size > mostUnzippedBytes) throw new LimitError(`${name}: it unzips to more than 1 GiB`);
    throw new InputError(`${name}: it is cut short or damaged; fetch it again`, { cause });
  }
}

/** The files of one call. Each has a folder to itself, so that it can keep its name for messages. */
export class Files {
  readonly #signal: AbortSignal | undefined;
  readonly #made: [folder: string, path: string][] = [];

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
  }

  /** The path of a new file. */
  reserve(name: string): string {
    const folder = `/files/${folders++}`;
    const path = `${folder}/${/[^/\\\0]*[^/\\\0.]$/.exec(name.slice(-60))?.[0] ?? "file"}`;
    core().FS.mkdirTree(folder);
    this.#made.push([folder, path]);
    return path;
  }

  /** `role` names it, unless it has a name. What is gzipped is unzipped. */
  async add(source: Source, role: string, path?: string): Promise<string> {
    if (!isSource(source)) throw new InputError(`the ${role} must be a URL, a Blob or bytes`);
    const name = nameOf(source) || role;
    const bytes = await bytesOf(source, this.#signal);
    // A model file starts with its header's length, which may look like gzip's mark.
    const isZipped = bytes[0] === 0x1f && bytes[1] === 0x8b && bytes[2] === 8 && bytes[8] !== 0x7b;
    path ??= this.reserve(isZipped ? name.replace(/\.gz$/i, "") : name);
    core().FS.writeFile(path, isZipped ? await unzipped(bytes, name) : bytes);
    return path;
  }

  /** As JSON Lines. */
  addRows(rows: readonly unknown[], role: string): Promise<string> {
    return this.add(new Blob(rows.map((row) => `${JSON.stringify(row)}\n`)), `${role}.jsonl`);
  }

  /** Removes a file, if it is there, and gives its bytes. */
  take(path: string): Uint8Array<ArrayBuffer> | undefined {
    const { FS } = core();
    if (!FS.analyzePath(path).exists) return undefined;
    const bytes = FS.readFile(path);
    FS.unlink(path);
    return bytes;
  }

  /** What the library still has open stays readable. */
  clear(): void {
    for (const [folder, path] of this.#made) {
      if (core().FS.analyzePath(path).exists) core().FS.unlink(path);
      core().FS.rmdir(folder);
    }
  }
}

export async function withFiles<Value>(
  signal: AbortSignal | undefined,
  work: (files: Files) => Promise<Value>,
): Promise<Value> {
  signal?.throwIfAborted();
  const files = new Files(signal);
  try {
    return await work(files);
  } finally {
    files.clear();
  }
}

/** The bytes that a binding writes. Its last argument is where and how. */
export function saved(
  binding: string,
  values: unknown[],
  options: object,
): Promise<Uint8Array<ArrayBuffer>> {
  return withFiles(undefined, async (files) => {
    const path = files.reserve("model");
    await finish(create(binding, ...values, { ...options, path }));
    return files.take(path) ?? new Uint8Array();
  });
}
