// Runs `make slides`, and looks at the deck in Chromium. The workshop's drift test checks its code.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launchBrowser, skip, windows } from "../../../common/scripts/javascript/browser.mjs";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const marp = path.join(root, "common/scripts/javascript/node_modules/.bin/marp");
if (!existsSync(marp)) skip("Marp");
const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "slides-"));
const file = path.join(folder, "slides.html");
try {
  execFileSync("make", ["slides", `BUILD=${folder}`, "NO_INSTALL=1"], { cwd: root });
  const page = await browser.newPage({ viewport: windows[1] });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  assert.equal(requests.length, 1);

  // Slides other than the current one are not laid out, unless they are printed.
  await page.emulateMedia({ media: "print" });
  const slides = await page.$$eval("section", (sections) => sections.map((section, index) => ({
    heading: section.querySelector("h1, h2").textContent,
    fits: section.clientHeight > 0 && section.scrollHeight <= section.clientHeight,
    notes: [...document.querySelectorAll(`.bespoke-marp-note[data-index="${index}"] p`)]
      .map((note) => note.textContent),
    blocks: [...section.querySelectorAll("code")].map((block) => block.textContent.trim()),
  })));
  for (const { heading, fits, notes, blocks } of slides) {
    assert.ok(fits, `${heading} overflows`);
    assert.ok(notes.length > 0, `${heading} has no notes`);
    for (const note of notes) {
      assert.doesNotMatch(note, /^_?[a-z]+: /, `${heading} has a marker among its notes`);
    }
    for (const block of blocks) {
      assert.doesNotMatch(block, /make (run-|live-|workshop).*\n(?:.*\n)*?(\$ |make |nc )/,
        `${heading} types into a terminal that a server holds`);
    }
  }

  // It has the run sheet's chapters, in their order.
  const sheet = readFileSync(path.join(root, "docs/workshop/instructor.md"), "utf8");
  const chapters = [...sheet.matchAll(/^\| \d:\d\d \| \d+ \| \[(\d+\. [^\]]+)\]/gm)].map(([, title]) => title);
  assert.ok(chapters.length > 0);
  assert.deepEqual(slides.map(({ heading }) => heading).filter((heading) => /^\d+\./.test(heading)), chapters);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
