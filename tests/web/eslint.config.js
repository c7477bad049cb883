import js from "@eslint/js";
import globals from "globals";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [js.configs.recommended, {
  languageOptions: { globals: { ...globals.browser, Chart: "readonly" } },
  rules: {
    eqeqeq: "error",
    "no-restricted-properties": ["error", ...MARKUP.map((property) => ({ property }))],
    "prefer-const": "error",
  },
}];
