import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "generated", "page/dist"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    files: ["{src,page,tools}/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      // A method is passed on only to find the line that called it.
      "@typescript-eslint/unbound-method": "off",
    },
  },
);
