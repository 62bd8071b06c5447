import { expose, proxy } from "comlink";
import { init, type Device, type InitOptions } from "fusegrad";
import { ClassifierService } from "../classifier/service.js";
import { DigitsService } from "../digits/service.js";
import { LanguageService } from "../language/service.js";

const services = {
  language: proxy(new LanguageService()),
  classifier: proxy(new ClassifierService()),
  digits: proxy(new DigitsService()),
};

const engine = {
  ...services,
  /** Also opens a lost GPU again. The models follow when they are next used. */
  async useDevice(device: InitOptions["device"]): Promise<Device> {
    const chosen = await init({ device });
    for (const service of Object.values(services)) service.moveTo(chosen.name);
    return chosen;
  },
};

export type Engine = typeof engine;
expose(engine);
