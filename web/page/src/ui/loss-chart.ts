import {
  Chart,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import type { Progress } from "fusegrad";

Chart.register(Filler, Legend, LinearScale, LineController, LineElement, PointElement, Tooltip);
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

interface Point {
  x: number;
  y: number;
}

/** A canvas cannot read the style sheet's variables, so an element resolves them. */
function colour(name: string): string {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

export class LossChart {
  readonly #training: Point[] = [];
  readonly #validation: Point[] = [];
  readonly #chart: Chart<"line", Point[]>;
  #steps = 100;
  #isDrawDue = false;

  constructor(canvas: HTMLCanvasElement) {
    this.#chart = new Chart(canvas, {
      type: "line",
      data: {
        datasets: [
          { label: "Training", data: this.#training, pointRadius: 0, borderWidth: 2.5, fill: true },
          {
            label: "Validation",
            data: this.#validation,
            pointRadius: 3.5,
            borderWidth: 1.5,
            order: -1,
            clip: false,
          },
        ],
      },
      options: this.#options(),
    });
    this.#draw();
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw());
  }

  /** Forgets the points from this step on. */
  rewind(step: number): void {
    for (const points of [this.#training, this.#validation])
      points.splice(points.findLastIndex(({ x }) => x < step) + 1);
    this.#draw();
  }

  add({ step, steps, loss, validation }: Progress): void {
    this.#steps = steps;
    this.#training.push({ x: step, y: loss });
    if (validation) this.#validation.push({ x: step, y: validation.loss });
    this.#draw();
  }

  #options(): Chart<"line">["options"] {
    const color = colour("muted");
    const axis = (text: string) =>
      ({
        type: "linear",
        min: 0,
        title: { display: true, text, color, padding: 0 },
        ticks: { color, maxTicksLimit: 6 },
        grid: { color: colour("line") },
        border: { display: false },
      }) as const;
    return {
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      interaction: { mode: "nearest", intersect: false },
      scales: { x: { ...axis("Step"), max: this.#steps }, y: axis("Loss") },
      plugins: {
        legend: { align: "end", reverse: true, labels: { color, boxWidth: 14, boxHeight: 2 } },
      },
    };
  }

  /** At most once a frame. */
  #draw(): void {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      const [training, validation] = this.#chart.data.datasets;
      Object.assign(training!, { borderColor: colour("accent"), backgroundColor: colour("wash") });
      Object.assign(validation!, { borderColor: colour("warm"), backgroundColor: colour("warm") });
      this.#chart.options = this.#options();
      this.#chart.update();
    });
  }
}
