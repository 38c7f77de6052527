// Plays the scenarios in a page on ORIGIN, so that every call crosses origins.
// Usage: node browser.js CHROMIUM ORIGIN SCENARIOS
import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { chromium } from "playwright-core";

const [executablePath, origin, path] = process.argv.slice(2);
const bundle = await build({
  stdin: {
    contents: `import { connect } from "../src/index.js";
               import { play } from "./play.js";
               window.play = (scenario) => play(scenario, connect);`,
    resolveDir: import.meta.dirname,
  },
  bundle: true,
  write: false,
});
// The tests' own certificate is trusted by the hash of its key.
const args = [`--ignore-certificate-errors-spki-list=${process.env.TRUSTED_KEY ?? ""}`];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage();
  await page.goto(origin!);
  await page.addScriptTag({ content: bundle.outputFiles[0]!.text });
  for (const scenario of JSON.parse(readFileSync(path!, "utf8"))) {
    console.log(await page.evaluate(`play(${JSON.stringify(scenario)})`));
  }
} finally {
  await browser.close();
}
