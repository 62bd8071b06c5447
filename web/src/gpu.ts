// The WebGPU calls of src/wasm/webgpu_backend.cpp. That code cannot wait, so each call returns at
// once; while pipelines are being built, the calls after them stand in a queue.
import { Reader, type Fault, type Range, type Reading } from "./gpu-reader.js";

interface Kernel {
  source: string;
  buffers: GPUBuffer[];
  launchOffset: number;
  launchBytes: number;
  width: number;
  height: number;
}

interface Program {
  dispatches: {
    pipeline: GPUComputePipeline;
    bindings: GPUBindGroup;
    width: number;
    height: number;
  }[];
  outputs: Range[];
  launchData: GPUBuffer;
  fault?: Fault;
}

// GPUBufferUsage, which Node has no global for.
const [copySource, copyDestination, uniform, storage] = [4, 8, 64, 128];
const mostPipelinesKept = 512;

/** During a call: its inputs, by the addresses in the WebAssembly's memory that they stand for. */
export const lent = new Map<number, Float32Array>();

export class Gpu {
  readonly description: string;
  /** An AdapterKind of src/backends/webgpu/dispatches.h. */
  readonly kind: number;
  readonly limits: GPUSupportedLimits;
  /** Set for good, once the device is lost. */
  loss: Fault | undefined;

  readonly #device: GPUDevice;
  readonly #queue: GPUQueue;
  readonly #reader: Reader;
  /** By their sources, the last used at the end. */
  readonly #pipelines = new Map<string, Promise<GPUComputePipeline>>();
  #backlog: Promise<void> | undefined;

  constructor(device: GPUDevice, description: string, kind: number) {
    this.description = description;
    this.kind = kind;
    this.limits = device.limits;
    this.#device = device;
    this.#queue = device.queue;
    this.#reader = new Reader(
      device,
      (work) => {
        this.#inTurn(work);
      },
      () => this.loss,
    );
    void device.lost.then(
      ({ message }) => (this.loss ??= { kind: "lost", message: message || "it was destroyed" }),
    );
  }

  /** Resolves when all that has been asked for has been read. */
  settled(): Promise<void> {
    return this.#reader.settled();
  }

  allocate(bytes: number, usage = storage | copySource): GPUBuffer {
    return this.#device.createBuffer({
      size: Math.max(Math.ceil(bytes / 16), 1) * 16,
      usage: usage | copyDestination,
    });
  }

  free(buffer: GPUBuffer): void {
    this.#inTurn(() => {
      buffer.destroy();
    });
  }

  /** `view` is into the WebAssembly's memory, and so does not last. */
  write(
    buffer: GPUBuffer,
    offset: number,
    view: Uint8Array<ArrayBuffer> | Uint32Array<ArrayBuffer>,
  ): void {
    const given = (lent.get(view.byteOffset) ?? view) as typeof view;
    const data = this.#backlog ? given.slice() : given;
    if (view.length > 0)
      this.#inTurn(() => {
        this.#queue.writeBuffer(buffer, offset, data);
      });
  }

  copy(buffer: GPUBuffer, offset: number, source: Range): void {
    this.#submit((commands) => {
      commands.copyBufferToBuffer(source.buffer, source.offset, buffer, offset, source.size);
    });
  }

  read(range: Range): Reading {
    const reading = this.#reader.expect([range]);
    this.#submit((commands) => {
      reading.record(commands);
    });
    return reading;
  }

  build(kernels: Kernel[], outputs: Range[], words: Uint32Array<ArrayBuffer>): Program {
    const program: Program = {
      dispatches: [],
      outputs,
      launchData: this.allocate(words.byteLength, uniform),
    };
    this.write(program.launchData, 0, words);
    const dispatches = kernels.map(
      async ({ source, buffers, launchOffset, launchBytes, width, height }) => {
        const pipeline = await this.#pipeline(source);
        const resources = [
          { buffer: program.launchData, offset: launchOffset, size: launchBytes },
          ...buffers.map((buffer) => ({ buffer })),
        ];
        const entries = resources.map((resource, binding) => ({ binding, resource }));
        return {
          pipeline,
          bindings: this.#device.createBindGroup({
            layout: pipeline.getBindGroupLayout(0),
            entries,
          }),
          width,
          height,
        };
      },
    );
    const built = Promise.all(dispatches).then(
      (all) => {
        program.dispatches = all;
      },
      (error: unknown) => {
        program.fault = { kind: "other", message: String(error) };
      },
    );
    this.#enqueue(() => built);
    return program;
  }

  discard(program: Program): void {
    this.free(program.launchData);
  }

  launch(program: Program): Reading {
    const reading = this.#reader.expect(program.outputs);
    this.#submit((commands) => {
      const pass = commands.beginComputePass();
      for (const { pipeline, bindings, width, height } of program.dispatches) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, bindings);
        pass.dispatchWorkgroups(width, height);
      }
      pass.end();
      reading.fault = program.fault;
      reading.record(commands);
    });
    return reading;
  }

  #pipeline(code: string): Promise<GPUComputePipeline> {
    const pipeline =
      this.#pipelines.get(code) ??
      this.#device.createComputePipelineAsync({
        layout: "auto",
        compute: { module: this.#device.createShaderModule({ code }) },
      });
    this.#pipelines.delete(code);
    this.#pipelines.set(code, pipeline);
    const [oldest = ""] = this.#pipelines.keys();
    if (this.#pipelines.size > mostPipelinesKept) this.#pipelines.delete(oldest);
    return pipeline;
  }

  #submit(record: (commands: GPUCommandEncoder) => void): void {
    this.#inTurn(() => {
      const commands = this.#device.createCommandEncoder();
      record(commands);
      this.#queue.submit([commands.finish()]);
    });
  }

  #inTurn(work: () => void): void {
    if (this.#backlog) this.#enqueue(work);
    else work();
  }

  #enqueue(work: () => void | Promise<void>): void {
    const backlog = (this.#backlog ?? Promise.resolve())
      .then(work)
      .catch((error: unknown) => {
        this.loss ??= { kind: "lost", message: String(error) };
      })
      .then(() => {
        if (this.#backlog === backlog) this.#backlog = undefined;
      });
    this.#backlog = backlog;
  }
}
