// Builds the book as `make book` does, and reads it in Chromium: from disk, with the network off.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launchBrowser, skip, windows } from "../../../common/scripts/javascript/browser.mjs";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const build = path.resolve(process.argv[2], "..");
const buildBook = path.join(root, "common/workshop/book/build.sh");
const environment = { ...process.env, NO_INSTALL: "1", MAKEFLAGS: "" };
const inRoot = { cwd: root, env: environment };
if (spawnSync("common/scripts/setup.sh", ["book"], inRoot).status !== 0) skip("MkDocs Material");

const [phone, laptop] = windows;
const browser = await launchBrowser();
const scratch = fs.mkdtempSync(path.join(tmpdir(), "book-"));
const book = path.join(scratch, "the book");
const chapters = fs.readdirSync(path.join(root, "docs/workshop"))
  .filter((name) => /^\d+-/.test(name))
  .map((name) => ({
    number: parseInt(name),
    file: `docs/workshop/${name.replace(/md$/, "html")}`,
    markdown: fs.readFileSync(path.join(root, "docs/workshop", name), "utf8"),
  }));

const urlOf = (file) => pathToFileURL(path.join(book, file)).href;
const count = (text, part) => text.split(part).length - 1;

function filesIn(folder, ending) {
  return fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(ending));
}

/** Opens a page for `read`, and fails if meanwhile a script throws or anything but a file is asked for. */
async function visit(file, viewport, read) {
  const context = await browser.newContext({ viewport, offline: true });
  const faults = [];
  context.on("request", (request) => /^(file|blob):/.test(request.url()) || faults.push(request.url()));
  context.on("requestfailed", (request) => faults.push(`failed: ${request.url()}`));
  context.on("weberror", (error) => faults.push(error.error().message));
  try {
    const page = await context.newPage();
    await page.goto(urlOf(file));
    assert.equal(await page.evaluate(() => scrollY), 0, "something in the page has scrolled it");
    await read(page);
    const overhang = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.ok(overhang <= 0, `${file} is ${overhang} px wider than the window`);
    assert.deepEqual(faults, []);
  } finally {
    await context.close();
  }
}

async function checkDiagrams(page, { markdown }) {
  const diagrams = await page.locator(".diagram").all();
  assert.equal(diagrams.length, count(markdown, "```mermaid"));
  for (const diagram of diagrams) {
    const drawing = diagram.locator("> svg");
    assert.match(await drawing.getAttribute("aria-roledescription"), /^(flowchart|sequence)/);
    const { scale, clipped } = await drawing.evaluate((svg) => ({
      scale: svg.getBoundingClientRect().width / svg.viewBox.baseVal.width,
      clipped: [...svg.querySelectorAll("foreignObject")]
        .filter((box) => box.firstElementChild.offsetWidth > box.width.baseVal.value + 2)
        .map((box) => box.textContent),
    }));
    assert.ok(scale > 0.6, `a diagram is shrunk to ${scale}`);
    assert.deepEqual(clipped, []);
  }
}

async function checkAnswers(page, { markdown }) {
  const answers = await page.locator("article details").all();
  assert.equal(answers.length, count(markdown, "<details>"));
  for (const answer of answers) {
    assert.doesNotMatch(await answer.textContent(), /`|\]\(\S+\.md/, "its Markdown is not rendered");
  }
  const text = answers[0].locator("> :is(p, .highlight):not(:empty)").first();
  assert.ok(await text.isHidden());
  await answers[0].locator("summary").click();
  await text.waitFor();
}

async function checkTimeline(page, { number }) {
  const frame = page.frameLocator("iframe");
  assert.match(await frame.locator("title").textContent(), new RegExp(`stage${number}_`));
  const sentence = frame.locator("#sentence");
  const first = await sentence.filter({ hasText: /\w/ }).textContent();
  await frame.locator("#next").click();
  await sentence.filter({ hasNotText: first }).waitFor();
  await frame.locator("#back").click();
  await sentence.filter({ hasText: first }).waitFor();
  assert.equal(await page.getByText("open it full size").getAttribute("href"), `timeline-${number}.html`);
}

async function checkChart(page) {
  const chart = page.locator('img[src="compare.svg"]');
  assert.ok(await chart.evaluate((image) => image.naturalWidth > 0 && image.width >= 350));
  assert.match(fs.readFileSync(path.join(book, "docs/workshop/compare.svg"), "utf8"), /stage3.*\d [µm]s/);
  await page.getByText(/measured this on \d{4}-\d\d-\d\d/).waitFor();
}

async function search(page, words) {
  const button = page.locator('.md-header__button[for="__search"]');
  if (await button.isVisible()) await button.click();
  await page.getByPlaceholder("Search").pressSequentially(words);
}

describe("the book", () => {
  before(() => {
    execFileSync("make", ["book-timelines", `BUILD=${build}`], inRoot);
    execFileSync(buildBook, [build, book, "--only", "stage3,stage4"], inRoot);
  });

  after(async () => {
    await browser.close();
    fs.rmSync(scratch, { recursive: true });
  });

  test("every link and anchor resolves, inside the book", () => visit("index.html", laptop, async (page) => {
    const files = filesIn(book, ".html").map((file) => [urlOf(file), fs.readFileSync(path.join(book, file), "utf8")]);
    const targets = new Set(filesIn(book, "").map(urlOf));
    const links = new Set();
    for (const [url, html] of files) {
      const found = await page.evaluate(([url, html]) => {
        const parsed = new DOMParser().parseFromString(html, "text/html");
        const values = (selector, name) => [...parsed.querySelectorAll(selector)].map((each) => each.getAttribute(name));
        return {
          anchors: values("[id]", "id").map((id) => new URL(`#${id}`, url).href),
          // A reader may follow a link to the web, but a page may load nothing from there.
          links: [...values('[href]:not(a[href^="http"])', "href"), ...values("[src]", "src")]
            .map((link) => new URL(link, url).href)
            .filter((link) => !link.startsWith("data:")),
        };
      }, [url, html]);
      found.anchors.forEach((anchor) => targets.add(anchor));
      found.links.forEach((link) => links.add(link));
    }
    assert.ok(links.size > files.length);
    assert.deepEqual([...links].filter((link) => !targets.has(link)), []);
  }));

  test("the contents name every page of the docs", () => visit("index.html", laptop, async (page) => {
    const contents = await page.$$eval(".md-nav a", (links) => links.map((link) => link.href));
    const missing = filesIn(path.join(root, "docs"), ".md")
      .filter((file) => file !== "workshop/slides/slides.md")
      .filter((file) => !contents.includes(urlOf(`docs/${file.replace("README", "index").replace(/md$/, "html")}`)));
    assert.deepEqual(missing, [], "add these to nav in common/workshop/book/mkdocs.yml");
  }));

  test("a bar in a table's code has no backslash", () => visit("docs/protocol.html", phone, async (page) => {
    await page.getByRole("cell", { name: "--framing line|read" }).waitFor();
  }));

  // What fits a phone fits a laptop, so there one chapter of each kind will do.
  const samples = chapters.filter(({ number }) => [3, 10, 13].includes(number));
  for (const [viewport, visited] of [[phone, chapters], [laptop, samples]]) {
    describe(`at ${viewport.width}x${viewport.height}`, () => {
      for (const chapter of visited) {
        test(`chapter ${chapter.number} has its pictures and answers`, () => visit(chapter.file, viewport, async (page) => {
          await checkDiagrams(page, chapter);
          await checkAnswers(page, chapter);
          if (chapter.number >= 1 && chapter.number <= 10) await checkTimeline(page, chapter);
          if (chapter.number === 13) await checkChart(page);
        }));
      }

      test("search finds EAGAIN, and leads to its chapter", () => visit("index.html", viewport, async (page) => {
        await search(page, "EAGAIN");
        const result = page.locator('.md-search-result a[href*="0-system-calls.html"]').first();
        assert.doesNotMatch(await result.textContent(), /Missing/);
        await result.click();
        await page.waitForURL(/0-system-calls/);
        assert.match(await page.locator(".md-content").textContent(), /EAGAIN/);
      }));

      test("a link to a folder leads to its sources, highlighted", () => visit("index.html", viewport, async (page) => {
        await page.getByRole("link", { name: "stage 3", exact: true }).click();
        await page.getByRole("link", { name: "scheduler.hpp" }).last().click();
        await page.locator("article .k", { hasText: "class" }).first().waitFor();
        const source = fs.readFileSync(path.join(root, "stage3_select_scheduler/scheduler.hpp"), "utf8");
        assert.equal((await page.locator("article pre code").textContent()).trim(), source.trim());
      }));
    });
  }

  test("search finds a qualified name", () => visit("index.html", laptop, async (page) => {
    await search(page, "Loop::tick");
    await page.locator('.md-search-result a[href*="loop/tick.cpp.html"]').first().waitFor({ state: "attached" });
  }));

  for (const link of ["docs/no-such-page.md", "docs/limits.md#no-such-heading"]) {
    test(`a link to ${link} fails the build`, () => {
      const copy = fs.mkdtempSync(path.join(scratch, "repository-"));
      for (const name of fs.readdirSync(root).filter((name) => name !== "CHANGELOG.md")) {
        fs.symlinkSync(path.join(root, name), path.join(copy, name));
      }
      fs.writeFileSync(path.join(copy, "CHANGELOG.md"), `# Changes\n\n[Broken](${link})\n`);
      const figures = path.join(book, "docs/workshop");
      const { status, stderr } = spawnSync(buildBook, [figures, "site"], { cwd: copy, encoding: "utf8" });
      assert.equal(status, 1);
      assert.match(stderr, /CHANGELOG.*no-such-/);
    });
  }
});
