// The page of a real comparison, in a real browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { launchBrowser } from "../../../../common/scripts/javascript/browser.mjs";

const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "compare-"));
try {
  const file = path.join(folder, "page.html");
  const options = "compare --quick --only stage1,floor --scenario many,holding".split(" ");
  execFileSync(path.join(process.argv[2], "fibbench"), [...options, "--html", file]);

  const page = await browser.newPage({ viewport: { width: 400, height: 800 } });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(file).href);

  assert.equal(requests.length, 1);
  assert.match(await page.locator("#many tr", { hasText: "stage1" }).innerText(), /\d+ starved/);
  const servedBar = (server) =>
    page.locator("#holding tr", { hasText: server }).locator(".chart b").first().boundingBox();
  assert.ok((await servedBar("floor")).width > 20 * (await servedBar("stage1")).width);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
