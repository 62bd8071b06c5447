// The built-in digits: a few ways to write each, bent at random.
import type { Drawing, Point, Stroke } from "../digits/picture.js";
import type { Random } from "./random.js";

/** Straight lines through x, y, x, y…, in a square of 100 with y downwards. */
const line = (...xy: number[]): Stroke =>
  Array.from({ length: xy.length / 2 }, (_, i) => [xy[2 * i]!, xy[2 * i + 1]!]);

/** Part of an ellipse. Degrees count clockwise from the right. */
const arc = (x: number, y: number, rx: number, ry: number, from = 0, to = 360): Stroke =>
  Array.from({ length: 13 }, (_, i) => {
    const angle = ((from + ((to - from) * i) / 12) * Math.PI) / 180;
    return [x + rx * Math.cos(angle), y + ry * Math.sin(angle)];
  });

const joined = (...strokes: Stroke[]): Drawing => [strokes.flat()];

const styles: Drawing[][] = [
  [[arc(50, 50, 32, 50)], [arc(50, 50, 42, 50, -80, -425)], [arc(50, 50, 26, 50, -70, -450)]],
  [
    [line(50, 0, 50, 50, 50, 100)],
    [line(30, 25, 55, 0, 55, 100)],
    [line(30, 18, 50, 0, 50, 100), line(27, 100, 73, 100)],
  ],
  [
    joined(arc(50, 26, 29, 26, 190, 395), line(18, 100, 85, 100)),
    joined(arc(46, 24, 28, 24, 210, 360), line(64, 58, 42, 88, 20, 98, 14, 82, 36, 76, 86, 100)),
    [line(20, 10, 50, 0, 74, 12, 66, 44, 20, 96, 88, 94)],
  ],
  [
    joined(arc(47, 24, 28, 24, 205, 450), arc(47, 74, 32, 26, 270, 515)),
    joined(line(20, 0, 78, 0), arc(46, 70, 34, 30, 265, 510)),
    joined(arc(36, 23, 40, 23, 240, 440), arc(36, 74, 45, 26, 280, 480)),
  ],
  [
    [line(66, 100, 66, 0, 12, 68, 90, 68)],
    [line(24, 0, 18, 55, 84, 55), line(70, 0, 70, 100)],
    [line(44, 0, 14, 64, 88, 64), line(62, 32, 62, 100)],
    [line(20, 0, 20, 48, 74, 48), line(76, 0, 74, 100)],
  ],
  [
    joined(line(80, 0, 28, 0, 24, 44), arc(47, 69, 33, 31, 235, 510)),
    joined(line(88, 0, 26, 4, 24, 42), arc(38, 71, 40, 29, 270, 480)),
  ],
  [
    joined(arc(66, 66, 45, 66, 275, 180), arc(50, 73, 29, 27, 180, -170)),
    joined(arc(55, 50, 35, 50, 310, 150), arc(52, 74, 29, 26, 140, -170)),
    joined(line(60, 0, 36, 34), arc(50, 76, 27, 24, 190, -160)),
  ],
  [
    [line(16, 0, 84, 0, 60, 50, 40, 100)],
    [line(16, 0, 80, 0, 42, 100), line(34, 52, 86, 52)],
    [line(18, 20, 20, 2, 78, 0, 66, 50, 60, 100)],
  ],
  [
    [arc(50, 23, 25, 23), arc(50, 73, 31, 27)],
    joined(arc(50, 21, 28, 21, 30, -210), arc(50, 77, 29, 23, -35, 215), line(74, 31)),
  ],
  [
    joined(arc(48, 26, 28, 26, 0, -360), line(77, 10, 72, 100)),
    joined(arc(50, 27, 29, 27, 0, -360), arc(46, 56, 34, 44, 0, 140)),
    joined(arc(52, 24, 28, 24, 20, -350), line(46, 100)),
  ],
];

/** Slants, stretches, turns and warps a drawing whose points lie between 0 and 100. */
export function distorted(drawing: Drawing, random: Random): Drawing {
  const width = random.between(0.7, 1.3);
  const [slant, tilt] = [random.around(0.4), random.around(0.25)];
  const wave = (): ((at: number) => number) => {
    const [size, phase, length] = [random.around(12), random.around(4), random.between(16, 36)];
    return (at) => size * Math.sin(phase + at / length);
  };
  const [xByX, xByY, yByX, yByY] = [wave(), wave(), wave(), wave()];
  const moved = ([x, y]: Point): Point => [
    50 + width * (x - 50) + slant * (y - 50) + xByX(x) + xByY(y) + random.around(1.5),
    y + tilt * (x - 50) + yByX(x) + yByY(y) + random.around(1.5),
  ];
  return drawing.map((stroke) => stroke.map(moved));
}

export function randomDigit(digit: number, random: Random): Drawing {
  return distorted(random.pick(styles[digit]!), random);
}
