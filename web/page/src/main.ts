import { setUpClassifier } from "./classifier/part.js";
import { setUpDevice } from "./device.js";
import { setUpDigits } from "./digits/part.js";
import { setUpLanguage } from "./language/part.js";
import { ignoreStrayDrops } from "./ui/file-drop.js";
import { setUpTabs } from "./ui/tabs.js";

ignoreStrayDrops();
setUpDevice();
setUpTabs({ language: setUpLanguage, classifier: setUpClassifier, digits: setUpDigits });
