import { TextClassifier } from "fusegrad";
import { cpuOnly, expect, markup, test } from "./demo.js";

test("it suggests emoji while you type", async ({ demo }) => {
  await demo.open("classifier");
  await expect(demo.button("🌞")).toBeVisible();
  const message = demo.part.getByRole("textbox", { name: "Message" });
  await message.clear();
  await message.pressSequentially("happy birthday");
  await demo.button("🎂").click();
  await expect(message).toHaveValue("happy birthday🎂");
});

test("it learns the built-in messages, and shows its confusions", async ({ demo, page }) => {
  await demo.open("classifier");
  await demo.train(demo.onGpu ? 10 : undefined);
  const accuracy = parseFloat(await demo.part.locator(".accuracy").innerText());
  expect(accuracy).toBeGreaterThan(demo.onGpu ? 40 : 75);
  await expect(demo.part.getByRole("rowheader")).toHaveCount(6);
  const mistakes = await demo.part.locator("td.shaded").allInnerTexts();
  expect(mistakes.reduce((sum, count) => sum + Number(count), 0)).toBe(
    Math.round(60 * (1 - accuracy / 100)),
  );

  await demo.part.getByLabel("Your text").fill("the history homework is due");
  await expect(page.locator("#trial-labels .name").first()).toHaveText("school");
  await demo.photograph("classifier");

  const model = await TextClassifier.load(await demo.download(), { device: "cpu" });
  expect(model.labels).toContain("weather");
  model.close();
});

test(
  "a dropped table's markup stays text, and a bad one loses nothing",
  cpuOnly,
  async ({ demo, page }) => {
    await demo.open("classifier");
    const rows = Array.from(
      { length: 20 },
      (_, i) => `${markup} red apple ${i},${markup},x\nblue sea ${i},plain,y\n`,
    );
    await demo.drop("Choose a CSV file", { "mine.csv": `one,two,three\n${rows.join("")}` });
    await expect(page.locator("#table-preview")).toContainText(markup);
    await demo.part.getByLabel("Text column").fill("one");
    await demo.part.getByLabel("Label column").fill("two");
    await demo.train(15);
    await expect(demo.part.getByRole("rowheader", { name: markup })).toHaveText(markup);
    const best = page.locator("#trial-labels .name").first();
    await demo.part.getByLabel("Your text").fill(`${markup} red apple`);
    await expect(best).toHaveText(markup);

    const buffer = Buffer.from('text,label\n"never closed,a');
    await demo.part
      .getByLabel("Choose a CSV file")
      .setInputFiles({ name: "bad.csv", mimeType: "text/csv", buffer });
    await expect(page.locator("#table-summary")).toContainText("bad.csv");
    await demo.start();
    await expect(demo.problem).toContainText(/bad\.csv:2: .*must end with a quote/);
    await demo.part.getByLabel("Your text").fill("blue sea");
    await expect(best).toHaveText("plain");
  },
);

test("with many classes it lists the worst confusions", cpuOnly, async ({ demo }) => {
  await demo.open("classifier");
  const rows = Array.from({ length: 240 }, (_, i) => `nothing to go by,class ${i % 12}\n`);
  await demo.drop("Choose a CSV file", { "many.csv": `text,label\n${rows.join("")}` });
  await expect(demo.part.getByText("many.csv")).toBeVisible();
  await demo.train(10);
  await expect(demo.part.locator(".worst li")).toHaveCount(10);
  await expect(demo.part.locator(".worst li").first()).toHaveText(/class \d+ taken for class \d+/);
});
