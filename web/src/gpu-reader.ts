// The way back from the GPU. Mapping a buffer takes far longer than a small step, so results gather
// in shared pages, which are mapped only when someone waits for one.

export interface Range {
  buffer: GPUBuffer;
  offset: number;
  size: number;
}

export interface Fault {
  kind: "lost" | "memory" | "other";
  message: string;
}

/** Bytes on their way to the host. */
export interface Reading {
  bytes?: Uint8Array;
  fault?: Fault | undefined;
  /** Adds the copies that fill it. */
  record(commands: GPUCommandEncoder): void;
  /** Whether it has arrived. If not, `awaited()` resolves when it has. */
  poll(): boolean;
}

interface Page {
  buffer: GPUBuffer;
  used: number;
  readings: { reading: Reading; offset: number; size: number }[];
}

/** The readings between two waits. */
interface Batch {
  pages: Page[];
  arrival?: Promise<void>;
}

const [mapRead, copyDestination] = [1, 8];
const pageBytes = 1 << 16;
const [largestKept, mostKept] = [1 << 22, 16];
const errorFilters = ["internal", "validation", "out-of-memory"] as const;

let lastPolled = Promise.resolve();

/** Resolves when the reading that was last polled in vain has arrived. */
export const awaited = (): Promise<void> => lastPolled;

export class Reader {
  readonly #device: GPUDevice;
  readonly #inTurn: (work: () => void) => void;
  readonly #loss: () => Fault | undefined;
  readonly #idle: GPUBuffer[] = [];
  #batch: Batch = { pages: [] };
  #lastArrival = Promise.resolve();
  #soon: Promise<void> | undefined;

  /** `inTurn` runs work after all the calls that were made before it. */
  constructor(
    device: GPUDevice,
    inTurn: (work: () => void) => void,
    loss: () => Fault | undefined,
  ) {
    this.#device = device;
    this.#inTurn = inTurn;
    this.#loss = loss;
    for (const filter of errorFilters) device.pushErrorScope(filter);
  }

  /** The ranges, end to end. */
  expect(ranges: Range[]): Reading {
    const batch = this.#batch;
    const size = ranges.reduce((total, range) => total + range.size, 0);
    const page = this.#pageFor(size);
    const offset = page.used;
    const reading: Reading = {
      record(commands) {
        let at = offset;
        for (const range of ranges) {
          commands.copyBufferToBuffer(range.buffer, range.offset, page.buffer, at, range.size);
          at += range.size;
        }
      },
      poll: () => {
        if (!reading.bytes) lastPolled = batch.arrival ?? this.#fetch();
        return reading.bytes !== undefined;
      },
    };
    page.used += size;
    page.readings.push({ reading, offset, size });
    return reading;
  }

  /** It lets the caller's own task end first, so that a loop of steps shares one wait. */
  settled(): Promise<void> {
    return (this.#soon ??= Promise.resolve().then(() => {
      this.#soon = undefined;
      return this.#batch.pages.length > 0 ? this.#fetch() : this.#lastArrival;
    }));
  }

  #pageFor(bytes: number): Page {
    const { pages } = this.#batch;
    const last = pages.at(-1);
    if (last && last.used + bytes <= last.buffer.size) return last;
    const size =
      bytes > largestKept ? bytes : 2 ** Math.ceil(Math.log2(Math.max(bytes, pageBytes)));
    const found = this.#idle.findIndex((buffer) => buffer.size === size);
    const [buffer = this.#device.createBuffer({ size, usage: mapRead | copyDestination })] =
      found < 0 ? [] : this.#idle.splice(found, 1);
    const page = { buffer, used: 0, readings: [] };
    pages.push(page);
    return page;
  }

  #fetch(): Promise<void> {
    const batch = this.#batch;
    this.#batch = { pages: [] };
    const own = new Promise<void>((resolve) => {
      this.#inTurn(() => {
        resolve(this.#map(batch.pages));
      });
    });
    return (batch.arrival = this.#lastArrival = this.#lastArrival.then(() => own));
  }

  // Work that failed leaves zeros, so nothing is handed out before its error scopes have answered.
  async #map(pages: Page[]): Promise<void> {
    const scopes = errorFilters.map(() => this.#device.popErrorScope().catch(() => null));
    for (const filter of errorFilters) this.#device.pushErrorScope(filter);
    const mappings = await Promise.allSettled(pages.map((page) => page.buffer.mapAsync(mapRead)));
    const [memory, ...others] = await Promise.all(scopes);
    const error = memory ?? others.find(Boolean);
    const isUnmapped = mappings.some(({ status }) => status === "rejected");
    const fault: Fault | undefined =
      this.#loss() ??
      (error
        ? { kind: memory ? "memory" : "other", message: error.message }
        : isUnmapped
          ? { kind: "lost", message: "a result could not be read" }
          : undefined);

    for (const { buffer, readings } of pages) {
      const mapped = new Uint8Array(fault ? new ArrayBuffer(0) : buffer.getMappedRange());
      for (const { reading, offset, size } of readings.splice(0)) {
        reading.bytes = mapped.slice(offset, offset + size);
        reading.fault = fault ?? reading.fault;
      }
      if (fault || buffer.size > largestKept) {
        buffer.destroy();
      } else {
        buffer.unmap();
        if (this.#idle.push(buffer) > mostKept) this.#idle.shift()?.destroy();
      }
    }
  }
}
