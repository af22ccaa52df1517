// ESLint's rules for the whole repository. A .js file runs in a browser, unless it is a peer or a
// test; a .mjs file runs in Node.
import js from "@eslint/js";
import globals from "globals";

const nodeFiles = ["**/*.mjs", "**/peers/**/*.js", "tests/**/*.js"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: nodeFiles, languageOptions: { globals: globals.browser } },
  { files: nodeFiles, languageOptions: { globals: globals.node } },
  // A test hands functions to the browser to run.
  { files: ["tests/**", "**/browser.mjs"], languageOptions: { globals: globals.browser } },
];
