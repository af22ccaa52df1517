// Watches servers with `fibbench live`, in Chromium. Its argument is the folder of the programs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { findClippedText, launchBrowser, windows } from "../../../../common/scripts/javascript/browser.mjs";

const program = (name) => path.join(process.argv[2], name);
const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "live "));
const page = await browser.newPage({ viewport: windows[1] });
const complaints = [];
page.on("pageerror", (error) => complaints.push(error));

/** Like `it`, with `fibbench live` running for that server and its page open. */
function watching(command, name, body) {
  const [server, ...serverOptions] = command.split(" ");
  it(name, async () => {
    const options = ["--page-port", "0", "--client-port", "0"];
    const live = spawn(program("fibbench"), ["live", ...options, "--", program(server), ...serverOptions],
      { stdio: ["ignore", "pipe", "inherit"] });
    const exit = once(live, "exit");
    try {
      const [greeting] = await Promise.race([once(live.stdout, "data"), exit]);
      const [, url, port] = /(http:\S+)[^]*nc 127.0.0.1 (\d+)/.exec(greeting);
      await page.setViewportSize(windows[1]);
      await page.goto(url);
      await shows("#position", /^step/);
      await body({ url, port: Number(port), live });
    } finally {
      if (!live.killed) live.kill("SIGINT");
    }
    assert.deepEqual(await exit, [0, null]);
    assert.deepEqual(complaints.splice(0), []);
  });
}

const shows = (selector, pattern) => page.waitForFunction(([selector, source]) =>
  new RegExp(source).test(document.querySelector(selector)?.textContent), [selector, pattern.source], { polling: 10 });
const press = (client, name) =>
  page.getByRole("group", { name: `client ${client}` }).getByRole("button", { name, exact: true }).click();
const stepCount = async () => Number(await page.getAttribute("#slider", "max")) + 1;

/** Presses Save, and opens that page in place of the live one. */
async function expectSavedWhole() {
  const count = await stepCount();
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  const file = path.join(folder, "saved.html");
  await download.saveAs(file);
  await page.goto(pathToFileURL(file).href);
  assert.ok((await stepCount()) >= count);
  assert.ok((await page.isHidden("#live")) && (await page.isVisible("#code")));
}

function statusOf(url, method, headers) {
  return new Promise((resolve, reject) => {
    http.request(url, { method, headers, agent: false }, (answer) => resolve(answer.resume().statusCode))
      .on("error", reject).end();
  });
}

describe("fibbench live", () => {
  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  });

  watching("stage3_select_scheduler", "shows a typed request's task and line within a second", async ({ port }) => {
    const client = connect(port, "127.0.0.1").setEncoding("utf8");
    await page.selectOption("#speed", "1000");
    await shows("#waiting", /task 2 waits to read socket \d+ \(client A\)/);

    // The best of a few, since a busy machine may hold up any one.
    let quickest = Infinity;
    for (let attempt = 0; attempt < 5 && quickest >= 1000; ++attempt) {
      await page.click("#last");
      await shows("#sentence", /polls|gets/);
      await page.selectOption("#speed", { index: 1 }); // As the page starts.
      const start = performance.now();
      client.write("20\n");
      const reply = once(client, "data");
      await shows("#source", /^\s*task 2 \(A\)[^]*async_socket\.hpp:\d+/);
      quickest = Math.min(quickest, performance.now() - start);
      assert.deepEqual(await reply, ["6765\n"]);
    }
    assert.ok(quickest < 1000, `${quickest} ms`);

    await page.click("#play");
    await page.click("#first");
    await page.evaluate(() => {
      const next = document.getElementById("next");
      for (let count = 0; count < 99 && !/ reads /.test(document.getElementById("sentence").textContent); ++count) next.click();
    });
    assert.match(await page.textContent("#sentence"), /^task 2 reads 3 bytes from socket \d+ \(client A\)$/);
    assert.match(await page.textContent("#code [aria-current]"), /socket_\.try_read\(\)/);
    await page.reload();
    await shows("#sentence", /reads 3 bytes/);
    await once(client.end().resume(), "close");
  });

  watching("stage1_blocking", "works clients by its buttons, and saves the run as a page", async () => {
    await page.selectOption("#speed", "1000");
    await page.click("text=Connect a client");
    await press("A", "Ask");
    await shows("#log", /client A gets 55/);
    await page.click("text=Connect a client");
    await press("B", "Ask");
    await shows("#wall", /^B waits behind A: the thread is blocked reading/);
    await press("A", "Stop reading");
    await shows("#wall", /^B waits behind A: the thread is blocked writing to A, who does not read/);
    for (const size of windows) {
      await page.setViewportSize(size);
      // The page takes a moment to lay itself out again.
      const clipped = () => page.evaluate(findClippedText, "#lanes");
      for (let tries = 0; tries < 600 && (await clipped()).length > 0; ++tries) await page.waitForTimeout(50);
      assert.deepEqual(await clipped(), []);
    }
    await page.setViewportSize(windows[1]);
    await press("A", "Read again");
    await shows("#log", /client A has all 6000 replies/);
    await press("A", "Leave");
    await shows("#log", /client B gets 55/);
    await press("B", "Ask heavy");
    await shows("#thread", /\(client B\) computes fibonacci\([34]\d\)/);

    await expectSavedWhole();
  });

  watching("stage5_async_socket", "goes straight to a step that teaches, rests there, and says when it is behind", async () => {
    await page.selectOption("#speed", "1"); // At this pace, connecting alone would take a quarter of a minute.
    for (const name of ["A", "B"]) {
      await page.click("text=Connect a client");
      await page.getByRole("group", { name: `client ${name}` }).waitFor();
    }
    await page.evaluate(() => {
      window.shown = [];
      new MutationObserver(() => window.shown.push({ time: performance.now(), text: document.getElementById("sentence").textContent }))
        .observe(document.getElementById("sentence"), { childList: true });
    });
    await press("A", "Ask heavy");
    await shows("#sentence", /^client A asks/);
    await press("B", "Ask");
    await shows("#wall", /^B waits behind A/);
    await shows("#behind", /^The page is \d+ s behind/);
    await page.selectOption("#speed", "3");
    await shows("#sentence", /^task/);
    const shown = await page.evaluate(() => window.shown);
    const lesson = shown.find(({ text }) => text.startsWith("client B asks"));
    const next = shown.find(({ time, text }) => time > lesson.time && text !== lesson.text);
    assert.ok(!shown.some(({ text }) => text.startsWith("task 3 waits")), "it played B's connecting to its end");
    assert.ok(next.time - lesson.time > 2900, `it rested for ${next.time - lesson.time} ms`);
    await page.click("#last");
    await shows("#behind", /^$/);
  });

  watching("stage5_async_socket", "goes straight to the stall of a client that does not read, and explains it", async () => {
    await page.selectOption("#speed", "1");
    await page.click("text=Connect a client");
    await press("A", "Stop reading");
    await shows("#wall", /^Backpressure: A does not read, and the buffers are full. Only task 2 waits/);
    assert.match(await page.textContent("#waiting"), /task 2 waits to write/);
  });

  watching("stage3_select_scheduler", "takes a double click as one press", async () => {
    await page.selectOption("#speed", "1000");
    for (const name of ["A", "B"]) {
      await page.click("text=Connect a client");
      await page.getByRole("group", { name: `client ${name}` }).waitFor();
    }
    await press("A", "Leave");
    await page.getByRole("group", { name: "client A" }).waitFor({ state: "detached" });
    await page.mouse.down({ clickCount: 2 }); // B's button has come under the pointer.
    await page.mouse.up({ clickCount: 2 });
    await press("B", "Ask");
    await shows("#log", /client B gets 55/);
  });

  watching("stage2_generators", "counts the turns of a spin while it lasts", async () => {
    const turns = async () => Number(/(\d+) times/.exec(await page.textContent("#thread"))[1]);
    await shows("#thread", /finds nothing to do, \d+ times/);
    const first = await turns();
    await shows("#thread", new RegExp(`nothing to do, (?!${first} )`));
    assert.ok((await turns()) > first);
  });

  watching("timeline_faulty_server --repeat", "outlasts a server that repeats its reply for ever", async () => {
    await page.click("text=Connect a client");
    await press("A", "Ask");
    await shows("#notices", /a reply that nobody had asked for/);
    await page.click("text=Connect a client");
    await page.getByRole("group", { name: "client B" }).waitFor();
  });

  // That an hour's reports of spinning make one step is in recording_test.cpp. Here a client adds
  // more events than hours of typing would.
  watching("stage2_generators", "stays small and responsive, however much happens", async ({ port }) => {
    const client = connect(port, "127.0.0.1");
    await once(client.end("1\n".repeat(80_000)).resume(), "close");
    await page.click("#last");
    await shows("#log", /client A leaves/);
    const count = await stepCount();
    assert.ok(count > 20_000 && count <= 100_000, `${count} of over 160,000 steps are kept`);
    await shows("#thread", /finds nothing to do/);
    await page.click("#first");
    await page.click("#next");
    await shows("#position", /^step 2 of/);
    const session = await page.context().newCDPSession(page);
    await session.send("HeapProfiler.collectGarbage");
    assert.ok((await session.send("Runtime.getHeapUsage")).usedSize < 50e6);
  });

  watching("stage3_select_scheduler", "answers only its own page, says when it has stopped, and can still be saved", async ({ url, live }) => {
    const origin = url.slice(0, -1);
    const connects = `${url}press?action=connect`;
    assert.equal(await statusOf(connects, "POST", { Origin: "http://other.example" }), 403);
    assert.equal(await statusOf(connects, "POST", {}), 403);
    assert.equal(await statusOf(connects, "GET", {}), 404);
    assert.equal(await statusOf(url, "GET", { Host: "other.example" }), 403);
    assert.equal(await statusOf(`${url}news`, "GET", { "Sec-Fetch-Site": "cross-site" }), 403);
    assert.equal(await statusOf(`${url}news?edition=x`, "GET", {}), 400);
    assert.equal(await statusOf(`${url}press?action=ask&client=A`, "POST", { Origin: origin }), 404);
    assert.equal(await statusOf(connects, "POST", { Origin: origin }), 204);
    await press("A", "Leave");
    await page.selectOption("#speed", "1000");
    await shows("#log", /task 2 \(A\) ends/);
    await shows("#duration", /now$/);
    live.kill("SIGINT");
    await page.locator("#gone").waitFor();
    assert.match(await page.textContent("#duration"), /until the trace ends$/);
    await expectSavedWhole();
  });
});
