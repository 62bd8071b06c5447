import { Gpt } from "fusegrad";
import { cpuOnly, expect, markup, test, type Demo } from "./demo.js";

async function openSmallest(demo: Demo): Promise<void> {
  await demo.open("language");
  await demo.part.getByLabel("Model size").selectOption("nano");
}

test("it learns the fables, and can be paused, prompted, looked into and downloaded", async ({
  demo,
  page,
}) => {
  await (demo.onGpu ? openSmallest(demo) : demo.open("language"));
  const samples = page.locator("#samples li");
  // Pausing at once holds it at its first step, however fast the machine is.
  await demo.part.getByLabel("Steps").fill(demo.onGpu ? "20" : "300");
  await demo.button("Train").dblclick();
  await expect(demo.status).toContainText("Paused at step");
  const [step, firstLoss] = [await demo.figure("step"), await demo.figure("loss")];
  await demo.button("Write").click();
  await expect(page.locator("#completion")).toHaveText(/^One morning the clever fox [^]{20}/);
  await expect(demo.button("Write")).toBeVisible();
  expect(await demo.figure("step")).toBe(step);

  await demo.button("Resume").click();
  await demo.finish();
  expect(await demo.figure("loss")).toBeLessThan(firstLoss - 0.1);
  expect(await samples.count()).toBeGreaterThan(1);
  if (!demo.onGpu) await expect(samples.first()).toContainText(" the ");

  const prompt = demo.part.getByLabel("Prompt");
  const summary = page.locator("#attention-summary");
  const likeliest = page.locator("#next-tokens button").first();
  await prompt.fill("Then th");
  await expect(summary).toContainText("Token 7, “h”");
  await expect(likeliest.locator(".name")).toHaveText("e");
  await likeliest.click();
  await expect(prompt).toHaveValue("Then the");
  await expect(summary).toContainText("Token 8, “e”");

  const map = page.locator("#attention-map");
  const lastRow = (): Promise<number[]> =>
    map
      .locator("tr:last-child td.shaded")
      .evaluateAll((cells) => cells.map((cell) => parseFloat(cell.getAttribute("title")!)));
  await expect(map.locator("td.shaded")).toHaveCount((8 * 9) / 2);
  const firstHead = await lastRow();
  expect(firstHead.reduce((a, b) => a + b)).toBeCloseTo(100, 0);
  await demo.part.getByRole("combobox", { name: "Head" }).selectOption("2");
  await expect.poll(lastRow).not.toEqual(firstHead);
  await demo.part.getByRole("slider", { name: "Token" }).press("Home");
  await expect(summary).toHaveText("Token 1, “T”, looks most at itself: 100.0%.");

  if (!demo.onGpu) {
    await prompt.fill("One morning the clever fox found a p");
    await demo.button("Write").click();
    await expect(demo.button("Write")).toBeVisible();
  }
  await demo.photograph("language");

  const file = await demo.download();
  const model = await Gpt.load(file, { device: "cpu" });
  await expect(demo.part.locator("dd.parameters")).toHaveText(
    model.parameterCount.toLocaleString("en"),
  );
  model.close();

  // The model survives a change of device, and its file opens on a fresh page.
  await page.getByLabel("Device").selectOption("cpu");
  await expect(page.locator("#device-status")).not.toContainText("WebGPU");
  await prompt.fill("And th");
  await expect(summary).toContainText("Token 6, “h”");
  await page.reload();
  await demo.drop("open a saved model", { "mine.safetensors": file });
  await expect(demo.status).toHaveText("Opened mine.safetensors.");
  await prompt.fill("Then th");
  await expect(likeliest.locator(".name")).toHaveText("e");
});

test(
  "it trains on dropped files until it is stopped, and bad input loses nothing",
  cpuOnly,
  async ({ demo, page }) => {
    await openSmallest(demo);
    const text = `${markup}\n`.repeat(50);
    await demo.drop("Choose text files", { [`${markup}.txt`]: text, "more.txt": text });
    await expect(page.locator("#text-summary")).toContainText(`${markup}.txt and 1 other file`);
    await demo.start(1_000_000);
    await expect(page.locator("#samples li").first()).toBeVisible();
    await expect(page.getByLabel("Device")).toBeDisabled();
    await demo.button("Stop").click();
    await expect(demo.status).toHaveText("Stopped.");

    await demo.part.getByLabel("Training text").fill("too short");
    await demo.start();
    await expect(demo.problem).toContainText("give more text");
    await demo.drop("open a saved model", { "notes.txt": "not a model" });
    await expect(demo.problem.first()).toContainText("notes.txt: it is not a model file");

    await demo.part.getByLabel("Prompt").fill(`${markup}Z`);
    await expect(page.locator("#attention-text")).toHaveText(markup.slice(-16));
    await expect(page.locator("#unknown-characters")).toContainText("Z");
    await demo.button("Write").click();
    await expect(page.locator("#completion")).toContainText(markup);
  },
);
