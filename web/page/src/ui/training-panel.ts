// The buttons, figures and chart of a training run, which all three parts share.
import { proxy } from "comlink";
import type { Progress } from "fusegrad";
import { holdingDevice } from "../device.js";
import type { Listener, Summary, Update } from "../worker/trainer.js";
import { attempt } from "./attempt.js";
import { element, find } from "./dom.js";
import { whole } from "./format.js";
import { LossChart } from "./loss-chart.js";

export interface Trainable {
  service: {
    pause(): Promise<void>;
    resume(): Promise<void>;
    stop(): Promise<void>;
    recover(listener: Listener): Promise<Summary | undefined>;
    save(): Promise<Uint8Array<ArrayBuffer>>;
  };
  fileName: string;
  train(steps: number | undefined, listener: Listener): Promise<Summary | undefined>;
  /** The model is new, or has learned enough to look at it again. */
  onModel(summary: Summary): void;
  onSample?(step: number, text: string): void;
}

const actions = { idle: "Train", running: "Pause", paused: "Resume" };

function download(bytes: Uint8Array<ArrayBuffer>, name: string): void {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(element("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export class TrainingPanel {
  readonly steps: HTMLInputElement;
  readonly #root: HTMLElement;
  readonly #part: Trainable;
  readonly #chart: LossChart;
  #state: keyof typeof actions = "idle";
  /** Of this run. */
  #progress: Progress | undefined;
  #notes: string[] = [];

  constructor(root: HTMLElement, part: Trainable) {
    root.append(find("#training-template", HTMLTemplateElement).content.cloneNode(true));
    this.#root = root;
    this.#part = part;
    this.steps = find(".steps", HTMLInputElement, root);
    this.#chart = new LossChart(find("canvas", HTMLCanvasElement, root));

    this.#button("run").addEventListener("click", () => this.#act());
    this.#button("stop").addEventListener("click", () => {
      this.#write("status", "Stopping…");
      void part.service.stop();
    });
    this.#button("download").addEventListener("click", () => {
      void attempt(this.#field("run-problem"), async () =>
        download(await part.service.save(), part.fileName),
      );
    });
  }

  /** For a model that was not trained here. */
  showOpened(summary: Summary, fileName: string): void {
    this.#chart.rewind(0);
    for (const name of ["step", "loss", "validation-loss"]) this.#write(name, "–");
    find("progress", HTMLProgressElement, this.#root).value = 0;
    this.#write("status", `Opened ${fileName}.`);
    this.#showModel(summary);
  }

  #act(): void {
    const { service } = this.#part;
    if (this.#state === "running") {
      this.#enter("paused", "Pausing…");
      void service.pause();
    } else if (this.#state === "paused") {
      this.#enter("running", "Training…");
      void service.resume();
    } else if (this.steps.reportValidity()) {
      const steps = this.steps.valueAsNumber || undefined;
      void attempt(
        this.#field("run-problem"),
        () => this.#run((listener) => this.#part.train(steps, listener)),
        () => this.#run((listener) => service.recover(listener)),
      );
    }
  }

  async #run(start: (listener: Listener) => Promise<Summary | undefined>): Promise<void> {
    this.#field("run-problem").replaceChildren();
    this.#progress = undefined;
    this.#notes = [];
    this.#enter("running", "Getting ready…");
    let ending = "Training failed.";
    try {
      const summary = await holdingDevice(() => start(proxy((update) => this.#hear(update))));
      ending = summary?.report ? "Done." : "Stopped.";
      if (summary?.report && summary.report.keptStep < summary.report.step)
        ending += ` It keeps the model of step ${whole(summary.report.keptStep)}, which validated best.`;
      if (summary) this.#showModel(summary);
    } finally {
      this.#enter("idle", [ending, ...this.#notes].join(" "));
    }
  }

  #hear(update: Update): void {
    if (update.kind === "note") {
      this.#notes.push(`Note: ${update.text}.`);
    } else if (update.kind === "sample") {
      this.#part.onSample?.(update.step, update.text);
    } else if (update.kind === "paused") {
      if (this.#state !== "paused") return;
      this.#write("status", `Paused at step ${whole(update.step)}. Try the model as it is now.`);
      this.#showModel(update.summary);
    } else {
      this.#showProgress(update.progress, update.summary);
    }
  }

  #showProgress(progress: Progress, summary: Summary): void {
    const { step, steps, loss, validation } = progress;
    // The last run stays in view until this one has got going.
    if (!this.#progress) {
      this.#chart.rewind(step);
      this.#write("validation-loss", "–");
      if (this.#state === "running") this.#write("status", "Training…");
    }
    if (!this.#progress || validation) this.#showModel(summary);
    this.#progress = progress;
    this.#chart.add(progress);
    find("progress", HTMLProgressElement, this.#root).value = step / steps;
    this.#write("step", `${whole(step)} / ${whole(steps)}`);
    this.#write("loss", loss.toFixed(3));
    if (validation) this.#write("validation-loss", validation.loss.toFixed(3));
  }

  #showModel(summary: Summary): void {
    this.#write("parameters", whole(summary.parameterCount));
    this.#button("download").disabled = false;
    this.#part.onModel(summary);
  }

  #enter(state: keyof typeof actions, status: string): void {
    this.#state = state;
    this.#write("run", actions[state]);
    this.#write("status", status);
    // A button that is disabled would drop the keyboard's focus.
    if (state === "idle" && document.activeElement === this.#button("stop"))
      this.#button("run").focus();
    this.#button("stop").disabled = state === "idle";
  }

  #field(name: string): HTMLElement {
    return find(`.${name}`, HTMLElement, this.#root);
  }

  #button(name: string): HTMLButtonElement {
    return find(`.${name}`, HTMLButtonElement, this.#root);
  }

  #write(name: string, text: string): void {
    this.#field(name).textContent = text;
  }
}
