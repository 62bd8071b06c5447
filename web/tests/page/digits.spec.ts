import { gzipSync } from "node:zlib";
import { Predictor } from "fusegrad";
import { cpuOnly, expect, test, type Demo } from "./demo.js";

/** Strokes as "x,y x,y | x,y …", in hundredths of the pad. They are off centre, and of many sizes. */
const handwriting = {
  0: "40,15 25,22 18,45 24,68 40,74 54,62 58,38 52,20 38,16",
  1: "72,20 71,45 69,70",
  2: "25,30 35,17 55,15 66,28 60,48 42,66 26,80 50,79 76,80",
  3: "30,20 50,14 64,24 58,40 45,46 62,52 68,68 54,82 30,80",
  4: "35,15 25,55 75,54 | 60,20 60,88",
  5: "70,18 38,18 35,45 55,42 69,54 68,72 52,83 32,78",
  6: "60,14 42,28 32,52 34,74 50,83 65,72 62,55 46,52 34,62",
  7: "10,40 45,39 34,62 25,88",
  8: "62,22 48,14 35,24 42,42 62,58 64,76 48,85 34,74 40,56 60,38 62,22",
  9: "64,24 50,14 35,24 35,40 50,46 64,34 65,20 64,55 61,86",
};

async function draw({ page, part }: Demo, strokes: string): Promise<void> {
  const pad = part.getByLabel("Drawing pad");
  await pad.press("Delete");
  await expect(page.locator("#guess")).toHaveText("?");
  await pad.scrollIntoViewIfNeeded();
  const box = (await pad.boundingBox())!;
  for (const stroke of strokes.split(" | ")) {
    for (const [i, point] of stroke.split(" ").entries()) {
      const [x = 0, y = 0] = point.split(",").map((value) => Number(value) / 100);
      await page.mouse.move(box.x + x * box.width, box.y + y * box.height);
      if (i === 0) await page.mouse.down();
    }
    await page.mouse.up();
  }
}

function idx(shape: number[], valueAt: (position: number) => number): Buffer {
  const header = Buffer.from([0, 0, 8, shape.length, ...Buffer.alloc(4 * shape.length)]);
  shape.forEach((size, axis) => header.writeUInt32BE(size, 4 + 4 * axis));
  const length = shape.reduce((a, b) => a * b);
  return Buffer.concat([header, Uint8Array.from({ length }, (_, position) => valueAt(position))]);
}

test("it learns the built-in digits, and recognises drawings", async ({ demo, page }) => {
  await demo.open("digits");
  await expect(page.locator("#examples canvas")).toHaveCount(40);
  await demo.train(demo.onGpu ? 40 : undefined);
  expect(parseFloat(await demo.part.locator(".accuracy").innerText())).toBeGreaterThan(
    demo.onGpu ? 50 : 90,
  );

  const pad = demo.part.getByLabel("Drawing pad");
  for (const key of ["Space", ...Array<string>(8).fill("ArrowDown"), "Space"]) await pad.press(key);
  await expect(page.locator("#guess")).toHaveText("1");

  for (const [digit, strokes] of Object.entries(handwriting)) {
    if (demo.onGpu && !"07".includes(digit)) continue;
    await draw(demo, strokes);
    await expect(page.locator("#guess")).toHaveText(digit);
  }
  await expect(page.locator("#digit-bars li")).toHaveCount(10);
  await demo.photograph("digits");

  const model = await Predictor.load(await demo.download(), { device: "cpu" });
  expect(model.shape).toEqual([28, 28]);
  model.close();
});

test(
  "it trains on IDX files of another size, and says what is wrong with bad ones",
  cpuOnly,
  async ({ demo, page }) => {
    await demo.open("digits");
    const summary = page.locator("#examples-summary");
    const drop = demo.drop.bind(demo, "Choose IDX files");
    await expect(summary).toContainText("28 × 28");
    await drop({ "photo.png": "no IDX here" });
    await expect(demo.problem).toContainText("photo.png: it is not an IDX file");

    // Upright bars are labelled 1, and level ones 7.
    const [count, side] = [60, 12];
    const images = idx([count, side, side], (at) => {
      const across = Math.floor(at / side ** 2) % 2 ? Math.floor(at / side) % side : at % side;
      return Math.abs(across - side / 2) <= (at % 7 ? 0 : 1) ? 16 : 0;
    });
    await drop({ "a.gz": gzipSync(images) });
    await expect(summary).toHaveText("Read 60 images. Now add their labels.");
    await drop({ b: idx([count - 1], () => 1) });
    await expect(demo.problem).toContainText("There are 60 images, but 59 labels");
    await drop({ c: idx([count], (at) => (at % 2 ? 7 : 1)) });
    await expect(summary).toContainText("60 pictures of 12 × 12 pixels");

    await demo.train(20);
    await draw(demo, "20,30 80,30");
    await expect(page.locator("#guess")).toHaveText("7");
    await draw(demo, handwriting[1]);
    await expect(page.locator("#guess")).toHaveText("1");
  },
);

test("it trains on your own drawings alone", cpuOnly, async ({ demo, page }) => {
  await demo.open("digits");
  await demo.part.getByLabel("Train on").selectOption("drawings");
  await demo.start();
  await expect(demo.problem).toContainText("add some drawings");

  // With labels that the shapes do not have, only these drawings can have taught it.
  const lessons = [
    [handwriting[0], "4"],
    [handwriting[7], "2"],
    [handwriting[1], "9"],
  ] as const;
  for (const [strokes, label] of lessons) {
    await draw(demo, strokes);
    await demo.part.getByLabel("This is a").selectOption(label);
    await demo.button("Add to my drawings").click();
  }
  await demo.button("Remove this 9").click();
  await demo.train(15);
  await draw(demo, handwriting[0]);
  await expect(page.locator("#guess")).toHaveText("4");
  await expect(page.locator("#digit-bars .name")).toHaveText(["2", "4"]);
});
