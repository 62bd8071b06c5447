// A square to draw on with a mouse, a finger or the keyboard. Its points run from 0 to 100.
import type { Drawing, Point } from "./picture.js";

const keyStep = 6;
const arrows: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const onPad = (value: number): number => Math.min(Math.max(value, 0), 100);

export class Pad {
  drawing: Drawing = [];
  readonly #canvas: HTMLCanvasElement;
  readonly #onChange: () => void;
  /** Two arrows at once move the pen diagonally. */
  readonly #held = new Set<Point>();
  #pen: Point = [50, 20];
  #isDown = false;
  #showsPen = false;

  constructor(canvas: HTMLCanvasElement, onChange: () => void) {
    this.#canvas = canvas;
    this.#onChange = onChange;
    canvas.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#isDown = false;
      this.#follow(event);
      this.#lower();
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.#follow(event);
    });
    canvas.addEventListener("lostpointercapture", () => (this.#isDown = false));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    canvas.addEventListener("keyup", ({ key }) => this.#held.delete(arrows[key]!));
    canvas.addEventListener("focus", () => {
      this.#showsPen = canvas.matches(":focus-visible");
      this.#paint();
    });
    canvas.addEventListener("blur", () => {
      this.#held.clear();
      this.#showsPen = false;
      this.#isDown = false;
      this.#paint();
    });
  }

  show(drawing: Drawing): void {
    this.drawing = drawing;
    this.#isDown = false;
    this.#paint();
    this.#onChange();
  }

  #follow({ clientX, clientY }: PointerEvent): void {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    this.#showsPen = false;
    this.#moveTo((100 * (clientX - left)) / width, (100 * (clientY - top)) / height);
  }

  #press(event: KeyboardEvent): void {
    const arrow = arrows[event.key];
    if (arrow) {
      let [x, y] = this.#pen;
      for (const [dx, dy] of this.#held.add(arrow)) [x, y] = [x + keyStep * dx, y + keyStep * dy];
      this.#moveTo(x, y);
    } else if (event.key === " " || event.key === "Enter") {
      if (this.#isDown) this.#isDown = false;
      else this.#lower();
    } else if (event.key === "Delete" || event.key === "Backspace") {
      this.show([]);
    } else {
      return;
    }
    event.preventDefault();
    this.#showsPen = true;
    this.#paint();
  }

  #lower(): void {
    this.#isDown = true;
    this.drawing.push([]);
    this.#moveTo(...this.#pen);
  }

  #moveTo(x: number, y: number): void {
    this.#pen = [onPad(x), onPad(y)];
    if (!this.#isDown) return;
    this.drawing.at(-1)?.push(this.#pen);
    this.#paint();
    this.#onChange();
  }

  #paint(): void {
    const context = this.#canvas.getContext("2d")!;
    context.reset();
    context.scale(this.#canvas.width / 100, this.#canvas.height / 100);
    Object.assign(context, {
      lineWidth: 7,
      lineCap: "round",
      lineJoin: "round",
      strokeStyle: "#fff",
    });
    for (const stroke of this.drawing) {
      // The small offset makes a dot of a stroke that has one point.
      context.moveTo(stroke[0]![0] + 0.01, stroke[0]![1]);
      for (const point of stroke) context.lineTo(...point);
    }
    context.stroke();
    if (!this.#showsPen) return;
    Object.assign(context, { lineWidth: 1, strokeStyle: "#fdab61", fillStyle: "#fdab61" });
    context.beginPath();
    context.arc(...this.#pen, 3.5, 0, 2 * Math.PI);
    if (this.#isDown) context.fill();
    context.stroke();
  }
}
