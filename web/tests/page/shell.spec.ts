import { cpuOnly, expect, test } from "./demo.js";

test("the keyboard alone can choose a part and train it", cpuOnly, async ({ demo, page }) => {
  await demo.open("language");
  const { keyboard } = page;
  await keyboard.press("Tab");
  await expect(page.getByLabel("Device")).toBeFocused();
  await keyboard.press("Tab");
  const moves = { ArrowRight: "Classifier", Home: "Language model", ArrowLeft: "Digits" };
  for (const [key, name] of Object.entries(moves)) {
    await keyboard.press(key);
    await expect(page.getByRole("tab", { name, selected: true })).toBeFocused();
    await expect(demo.part).toHaveAccessibleName(name);
  }
  const { part } = demo;
  for (const next of [
    part.getByLabel("Train on"),
    part.getByLabel("Choose IDX"),
    demo.button("Train"),
  ]) {
    await keyboard.press("Tab");
    await expect(next).toBeFocused();
  }
  await part.getByLabel("Steps").fill("100000");
  await keyboard.press("Shift+Tab");
  await keyboard.press("Enter");
  await keyboard.press("Enter");
  await expect(demo.status).toContainText("Paused at step");
  await keyboard.press("Tab");
  await keyboard.press("Space");
  await expect(demo.status).toHaveText("Stopped.");
  await expect(demo.button("Train")).toBeFocused();
});

test(
  "without WebGPU, asking for it gives the reason and the CPU",
  cpuOnly,
  async ({ demo, page }) => {
    await page.goto("./?device=webgpu");
    await expect(page.locator("#device-problem")).toContainText("webgpu is not available");
    await expect(page.locator("#device-status")).toContainText("Running on the CPU");
    await demo.photograph("untrained");
  },
);

test("after the GPU is lost, training can go on", { tag: "@webgpu" }, async ({ demo, page }) => {
  await demo.open("digits");
  await demo.part.getByLabel("Steps").fill("12");
  await demo.button("Train").dblclick();
  await expect(demo.status).toContainText("Paused at step");
  // The page's own device is destroyed the next time that it is given work.
  await page.workers()[0]!.evaluate(() => {
    const { prototype } = GPUDevice;
    const { createCommandEncoder } = prototype;
    prototype.createCommandEncoder = function () {
      prototype.createCommandEncoder = createCommandEncoder;
      this.destroy();
      return this.createCommandEncoder();
    };
  });
  await demo.button("Resume").click();
  await demo.button("Reconnect and go on").click();
  await expect(demo.status).toContainText("Done.");
  await expect(demo.problem).toHaveCount(0);
  await expect(page.locator("#device-status")).toContainText("Running on WebGPU");
});
