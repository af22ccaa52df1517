// The page and the chart of a real comparison of all the stages, in a real browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { findClippedText, launchBrowser, windows } from "../../../../common/scripts/javascript/browser.mjs";

const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "compare-"));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const programs = path.resolve(process.argv[2]);
const ownName = "LONGEST-NAME-WW";
const ownCommand = `'${programs}/peer_epoll' --port 0 # <b id="own">&amp;`;
const options = "compare --repeats 1 --duration 0.02 --retake-budget 0 --json all.json --html page.html --chart chart.svg";
execFileSync(path.join(programs, "fibbench"), [...options.split(" "), "--server", `${ownName}=${ownCommand}`], { cwd: folder });
const { servers, scenarios, machine } = JSON.parse(readFileSync(path.join(folder, "all.json"), "utf8"));

async function open(file, viewport = windows[0], colorScheme = "light") {
  const page = await browser.newPage({ viewport, colorScheme });
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(path.join(folder, file)).href);
  assert.deepEqual(requests.filter((url) => !url.endsWith("chart.svg") && !url.endsWith(file)), []);
  return page;
}

const boxes = (locator) => locator.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
const middle = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
const seconds = (text) => parseFloat(text) * { ns: 1e-9, µs: 1e-6, ms: 1e-3, s: 1 }[text.split(" ")[1]];
const assertNear = (actual, expected, what) => assert.ok(Math.abs(actual / expected - 1) < 0.03, `${what}: ${actual} for ${expected}`);

test("the tables draw the figures and mark the walls", async () => {
  const page = await open("page.html");
  const row = (section, server) => page.locator(`${section} tr`, { hasText: new RegExp(`^${server}`) }).first();
  assert.match(await row("#many", "stage1").innerText(), /\d+ starved/);
  const servedBar = (server) => row("#holding", server).locator(".bar b").first().boundingBox();
  assert.ok((await servedBar("floor")).width > 20 * (await servedBar("stage1")).width);

  // Holding counts the clients that were served, and the rest are marked too.
  for (const section of ["#holding", "#glance"]) {
    const marks = async (server) => (await row(section, server).locator(".bad").allInnerTexts()).join();
    assert.match(await marks("stage1"), /the rest starve/);
    assert.doesNotMatch(await marks("floor"), /the rest starve/);
  }
  assert.equal(await row("#holding", "floor").locator(".bad").count(), 0);
});

test("a user's command stays text", async () => {
  const page = await open("page.html");
  assert.equal(await page.locator("#conditions dd").last().textContent(), ownCommand);
});

for (const size of windows) {
  test(`at ${size.width} px, each server is level with its own marks, which the axis reads right`, async () => {
    const page = await open("page.html", size);
    const ticks = page.locator(".chart .tick");
    const [first, second] = (await ticks.allTextContents()).map(seconds);
    const [firstX, secondX] = (await boxes(ticks)).map((box) => middle(box).x);
    const readOff = (box) => first * (second / first) ** ((middle(box).x - firstX) / (secondX - firstX));

    assert.equal(await page.locator(".chart .row").count(), 14);
    for (const [index, server] of Object.keys(servers).entries()) {
      const row = page.locator(".chart .row").nth(index);
      const { figures } = scenarios.holding.results[server];
      const [name, roundTrip, clients] = await row.locator("text").allTextContents();
      assert.equal(name.replace("*", ""), server);
      assertNear(seconds(roundTrip), figures.round_trip.median, server);
      assertNear(Number(clients.replace(",", "")), figures.served.median, server);
      assertNear(readOff((await boxes(row.locator(".alone")))[0]), figures.round_trip_at_1.median, server);
      assertNear(readOff((await boxes(row.locator(".crowded")))[0]), figures.round_trip.median, server);
      const heights = (await boxes(row.locator("text, circle"))).map((box) => middle(box).y);
      assert.ok(Math.max(...heights) - Math.min(...heights) < 2, server);
    }
  });

  test(`at ${size.width} px, nothing in the chart is tiny, cut off or over something else`, async () => {
    const page = await open("page.html", size);
    const [chart] = await boxes(page.locator(".chart"));
    const labels = await boxes(page.locator(".chart text"));
    assert.ok(labels.every((label) => label.height >= 12));
    const all = [...labels, ...(await boxes(page.locator(".chart .crowded")))];
    for (const [index, box] of all.entries()) {
      assert.ok(box.left >= chart.left && box.right <= chart.right && box.bottom <= chart.bottom, `${index} is cut off`);
      assert.ok(all.slice(0, index).every((other) => apart(box, other)), `${index} is over another`);
    }
  });

  test(`at ${size.width} px, the summary is first, each answer is above its table, and the page is short`, async () => {
    const page = await open("page.html", size);
    const top = async (selector) => (await boxes(page.locator(selector)))[0].top;
    assert.equal(await page.locator("h2").first().innerText(), "At a glance");
    assert.ok((await top("#glance table")) < size.height / 3);
    for (const [name, { finding }] of Object.entries(scenarios)) {
      assert.equal(await page.locator(`#${name} .finding`).textContent(), finding);
      assert.ok((await top(`#${name} .finding`)) < (await top(`#${name} table`)));
    }
    assert.ok((await page.evaluate(() => document.documentElement.scrollHeight)) < 11_000);
    // Only the summary's tables have so many columns that a phone must scroll them.
    assert.deepEqual(await page.evaluate(findClippedText, size.width < 1000 ? "#glance .table" : undefined), []);
  });
}

test("links lead from the contents to each question, and back", async () => {
  const page = await open("page.html");
  const assertAtTop = async (selector) => assert.ok(Math.abs((await boxes(page.locator(selector)))[0].top) < 20, selector);
  for (const [name, { question }] of Object.entries(scenarios)) {
    await page.locator("nav").getByRole("link", { name: question }).click();
    await assertAtTop(`#${name}`);
    await page.locator(`#${name}`).getByRole("link", { name: "Contents" }).click();
    await assertAtTop("nav");
  }
});

test("the chart alone is an image that says what was measured, in light and in dark", async () => {
  writeFileSync(path.join(folder, "book.html"), '<!doctype html><img src="chart.svg">');
  assert.ok(await (await open("book.html")).$eval("img", (image) => image.naturalWidth > 0 && image.naturalHeight > 0));

  const colours = new Set();
  for (const scheme of ["light", "dark"]) {
    const page = await open("chart.svg", windows[1], scheme);
    const text = (await page.locator("text").allTextContents()).join("\n");
    for (const part of ["How long does one client wait", "fibonacci(1)", machine.processor, ownName]) {
      assert.ok(text.includes(part), part);
    }
    colours.add(await page.$eval("svg", (svg) => getComputedStyle(svg).backgroundColor));
    colours.add(await page.$eval(".name", (name) => getComputedStyle(name).fill));
  }
  assert.equal(colours.size, 4);
});
