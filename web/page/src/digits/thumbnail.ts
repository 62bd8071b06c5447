import { element } from "../ui/dom.js";
import type { Picture } from "./picture.js";

/** White ink on nothing; the style sheet gives the paper. */
export function thumbnail(
  { width, height, pixels }: Picture,
  canvas = element("canvas"),
): HTMLCanvasElement {
  const image = new ImageData(width, height);
  image.data.fill(255);
  pixels.forEach((ink, at) => (image.data[4 * at + 3] = ink));
  Object.assign(canvas, { width, height }).getContext("2d")!.putImageData(image, 0, 0);
  return canvas;
}
