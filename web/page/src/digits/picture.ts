// From pen strokes to pixels, framed as MNIST's are. Training and testing both come through here.
export type Point = readonly [x: number, y: number];
export type Stroke = Point[];
export type Drawing = Stroke[];

export interface Size {
  width: number;
  height: number;
}

export interface Picture extends Size {
  /** Row by row, from 0 for paper to 255 for ink. */
  pixels: Float32Array;
}

export const mnistSize: Size = { width: 28, height: 28 };

/** Scaled so that its longer side is `side`, with its middle at `centre`. */
export function fitted(drawing: Drawing, side: number, centre: Point): Drawing {
  const points = drawing.flat();
  const [across, down] = ([0, 1] as const).map((axis) => {
    const low = points.reduce((least, point) => Math.min(least, point[axis]), Infinity);
    const high = points.reduce((most, point) => Math.max(most, point[axis]), -Infinity);
    return { middle: (low + high) / 2, extent: high - low };
  });
  const scale = side / (Math.max(across!.extent, down!.extent) || 1);
  return drawing.map((stroke) =>
    stroke.map(([x, y]) => [
      centre[0] + (x - across!.middle) * scale,
      centre[1] + (y - down!.middle) * scale,
    ]),
  );
}

function inked(drawing: Drawing, { width, height }: Size, radius: number): Float32Array {
  const pixels = new Float32Array(width * height);
  const reach = radius + 1;
  for (const stroke of drawing)
    stroke.forEach(([x1, y1], i) => {
      const [x0, y0] = stroke[i - 1] ?? [x1, y1];
      const [dx, dy] = [x1 - x0, y1 - y0];
      const left = Math.max(Math.ceil(Math.min(x0, x1) - reach), 0);
      const right = Math.min(Math.max(x0, x1) + reach, width - 1);
      const top = Math.max(Math.ceil(Math.min(y0, y1) - reach), 0);
      const bottom = Math.min(Math.max(y0, y1) + reach, height - 1);
      for (let y = top; y <= bottom; y++)
        for (let x = left; x <= right; x++) {
          const along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1);
          const nearest = Math.min(Math.max(along, 0), 1);
          const distance = Math.sqrt((x - x0 - nearest * dx) ** 2 + (y - y0 - nearest * dy) ** 2);
          const ink = Math.round(255 * Math.min(radius + 0.5 - distance, 1));
          if (ink > pixels[y * width + x]!) pixels[y * width + x] = ink;
        }
    });
  return pixels;
}

function centreOfMass(pixels: Float32Array, width: number): Point {
  let [mass, x, y] = [0, 0, 0];
  pixels.forEach((ink, at) => {
    mass += ink;
    x += ink * (at % width);
    y += ink * Math.floor(at / width);
  });
  return [x / mass, y / mass];
}

/** It fills 20 of 28 parts, with its centre of mass in the middle. `pen` is a radius in those parts. */
export function pictureOf(drawing: Drawing, size: Size, pen = 1.2): Picture {
  const { width, height } = size;
  const part = Math.min(width, height) / 28;
  const draw = (centre: Point): Float32Array =>
    inked(fitted(drawing, (20 - 2 * pen) * part, centre), size, Math.max(pen * part, 0.5));
  const [x, y] = centreOfMass(draw([width / 2, height / 2]), width);
  return { width, height, pixels: draw([width - x, height - y]) };
}
