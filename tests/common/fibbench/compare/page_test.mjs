// The page of a real comparison, in a real browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { findClippedText, launchBrowser, windows } from "../../../../common/scripts/javascript/browser.mjs";

const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "compare-"));
try {
  const file = path.join(folder, "page.html");
  const options = "compare --quick --only stage1,floor --scenario many,holding --retake-budget 0".split(" ");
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

  // Holding counts the clients that were served, and the rest are marked too.
  for (const section of ["#holding", "#glance"]) {
    const marks = (server) => page.locator(`${section} tr`, { hasText: server }).locator(".bad").allInnerTexts();
    assert.match((await marks("stage1")).join(), /the rest starve/);
    assert.deepEqual(await marks("floor"), []);
  }

  const points = (server) => page.locator(".curve", { hasText: server }).locator("circle").count();
  assert.equal(await points("stage1"), 1);
  assert.ok((await points("floor")) >= 4);
  assert.equal(await page.locator(".stop").count(), 1);

  for (const size of windows) {
    await page.setViewportSize(size);
    assert.deepEqual(await page.evaluate(findClippedText, "figure"), []);
    const labels = await page.$$eval("svg text:not(.stop)", (all) => all.map((text) => text.getBoundingClientRect().toJSON()));
    for (const [index, a] of labels.entries()) {
      assert.ok(a.left >= 0 && a.right <= size.width);
      assert.ok(labels.slice(0, index).every((b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top));
    }
  }
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
