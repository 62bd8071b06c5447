// The page as the tests drive it. Every test also checks its requests and its console.
import { readFile } from "node:fs/promises";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export { expect };
export type Upload = Record<string, string | Uint8Array>;

export class Demo {
  readonly page: Page;
  /** A software GPU is slow, so its runs are short. */
  readonly onGpu = base.info().project.name === "webgpu";
  /** The part that is in view. */
  readonly part: Locator;

  constructor(page: Page) {
    this.page = page;
    this.part = page.getByRole("tabpanel");
  }

  async open(part: "language" | "classifier" | "digits"): Promise<void> {
    await this.page.goto(`./${this.onGpu ? "?device=webgpu" : ""}#/${part}`);
    await expect(this.page.locator("#device-status")).toContainText(
      this.onGpu ? "Running on WebGPU" : /Running on the CPU.*WebGPU/,
    );
  }

  button(name: string): Locator {
    return this.part.getByRole("button", { name, exact: true });
  }

  get status(): Locator {
    return this.part.locator(".status");
  }

  get problem(): Locator {
    return this.part.locator(".problem");
  }

  async figure(name: "step" | "loss"): Promise<number> {
    const figure = this.part.locator(`dd.${name}`);
    await expect(figure).toHaveText(/\d/);
    return parseFloat((await figure.innerText()).replace(",", ""));
  }

  /** Without `steps`, as many as the page suggests. */
  async start(steps?: number): Promise<void> {
    if (steps) await this.part.getByLabel("Steps").fill(String(steps));
    await this.button("Train").click();
  }

  async finish(): Promise<void> {
    await expect(this.button("Train")).toBeVisible();
    expect(await this.problem.allInnerTexts()).toEqual([]);
    await expect(this.status).toContainText("Done.");
  }

  async train(steps?: number): Promise<void> {
    await this.start(steps);
    await this.finish();
  }

  async drop(label: string, files: Upload): Promise<void> {
    const encoded = Object.entries(files).map(
      ([name, data]) => [name, Buffer.from(data).toString("base64")] as const,
    );
    const dataTransfer = await this.page.evaluateHandle((all) => {
      const transfer = new DataTransfer();
      for (const [name, data] of all)
        transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
      return transfer;
    }, encoded);
    await this.part.getByText(label).dispatchEvent("drop", { dataTransfer });
  }

  async download(): Promise<Buffer> {
    const coming = this.page.waitForEvent("download");
    await this.button("Download model").click();
    const download = await coming;
    expect(download.suggestedFilename()).toMatch(/\.safetensors$/);
    return readFile(await download.path());
  }

  /** Saves the part as on a desktop, and as on a phone in the dark, where it must fit. */
  async photograph(name: string): Promise<void> {
    const { page } = this;
    const desktop = page.viewportSize()!;
    const save = (kind: string): Promise<unknown> =>
      page.screenshot({
        path: `test-results/${name}-${base.info().project.name}-${kind}.png`,
        fullPage: true,
      });
    await save("desktop");
    await page.setViewportSize({ width: 360, height: 740 });
    await page.emulateMedia({ colorScheme: "dark" });
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth))
      .toBeLessThanOrEqual(360);
    await save("phone");
    await page.setViewportSize(desktop);
    await page.emulateMedia({ colorScheme: "light" });
  }
}

export const test = base.extend<{ demo: Demo }>({
  demo: async ({ page, context, baseURL }, use) => {
    const faults: string[] = [];
    context.on("request", (request) => {
      if (!request.url().startsWith(baseURL!) || request.method() !== "GET")
        faults.push(`${request.method()} ${request.url()}`);
    });
    page.on("console", (message) => {
      if (message.type() === "error") faults.push(message.text());
    });
    page.on("pageerror", (error) => faults.push(String(error)));
    await use(new Demo(page));
    expect(faults).toEqual([]);
    await expect(page.locator("main img")).toHaveCount(0);
  },
});

/** For the handling of input, which no device changes: each run on a software GPU costs much. */
export const cpuOnly = { tag: "@cpu" };

/** It must show as it is written here. */
export const markup = "<img src=x onerror=alert(1)>";
