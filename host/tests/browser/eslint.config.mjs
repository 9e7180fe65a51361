import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  { files: ["page.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["*.cjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
