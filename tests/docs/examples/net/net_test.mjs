// Uses the HTTP examples with Chromium and Node's fetch. Its argument is the folder of the programs.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import path from "node:path";
import { createInterface } from "node:readline";
import { describe, it, after } from "node:test";
import { promisify } from "node:util";

import { launchBrowser } from "../../../../common/scripts/javascript/browser.mjs";

const program = (name) => path.join(process.argv[2], `example_${name}`);
const browser = await launchBrowser();

/** Starts an example for the length of a test, and returns its URL. */
async function serve(test, name) {
  const server = spawn(program(name), ["--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  test.after(() => server.kill());
  const [line] = await once(createInterface(server.stdout), "line");
  return line.replace("listening on ", "http://");
}

describe("the HTTP examples", () => {
  after(() => browser.close());

  it("chat shows everyone what a guest types, as text", async (test) => {
    const url = await serve(test, "chat");
    const join = async (number) => {
      const page = await browser.newPage();
      await page.goto(url);
      await page.getByText(`guest ${number} joined`).waitFor();
      return page;
    };
    const first = await join(1);
    const second = await join(2);
    const text = "<b>h\u00e9llo</b> & \u{1f44b}";
    await second.getByLabel("Message").fill(text);
    await second.keyboard.press("Enter");
    await second.getByText(text).waitFor();
    await second.close();
    await first.getByText("guest 2 left").waitFor();
    assert.deepEqual(await first.locator("li").allTextContents(),
      ["guest 1 joined", "guest 2 joined", `guest 2: ${text}`, "guest 2 left"]);
    assert.equal(await first.locator("li *").count(), 0);
  });

  it("chat keeps a message that is too long, and says so", async (test) => {
    const page = await browser.newPage();
    await page.goto(await serve(test, "chat"));
    await page.getByText("guest 1 joined").waitFor();
    await page.keyboard.insertText("x".repeat(1001));
    await page.keyboard.press("Enter");
    assert.match(await page.$eval("input", (input) => input.validationMessage), /1,000 characters/);
    await page.keyboard.press("Backspace");
    await page.keyboard.press("Enter");
    await page.getByText("guest 1: x").waitFor();
    assert.deepEqual(await page.locator("li").allTextContents(), ["guest 1 joined", `guest 1: ${"x".repeat(1000)}`]);
  });

  it("chat refuses a page of another origin", async (test) => {
    const room = `${(await serve(test, "chat")).replace("http", "ws")}/room`;
    const page = await browser.newPage();
    await page.goto(await serve(test, "chat"));
    const outcome = await page.evaluate((address) => new Promise((resolve) => {
      const socket = new globalThis.WebSocket(address);
      socket.onopen = socket.onerror = (event) => resolve(event.type);
    }), room);
    assert.equal(outcome, "error");
  });

  it("long_poll answers every waiting request when there is news", async (test) => {
    const url = `${await serve(test, "long_poll")}/news`;
    const poll = async (version) => (await fetch(`${url}?after=${version}`)).text();
    const polls = Array.from({ length: 20 }, () => poll(0));
    await assert.rejects(fetch(url, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
    assert.equal((await fetch(url, { method: "POST", body: "hello" })).status, 204);
    assert.deepEqual(await Promise.all(polls), Array(20).fill("1 hello\n"));
    assert.match(await poll("x"), /^"x" is not a whole number from 0 to /);
  });

  it("long_poll sends a browser's forms to its EventSource, as text", async (test) => {
    const url = await serve(test, "long_poll");
    await fetch(`${url}/news`, { method: "POST", body: "missed" });
    const page = await browser.newPage();
    await page.goto(url);
    const text = " 100% h\u00e9llo + &a=\u{1f44b}\n\nevent: other\rid: 9\r\ndata: \"x\"\n";
    const events = await page.evaluate(async (text) => {
      const source = new globalThis.EventSource("/events");
      const next = () => new Promise((resolve) => {
        source.onmessage = (event) => resolve([event.lastEventId, event.data]);
      });
      const multipart = new FormData();
      multipart.append("file", new Blob(["\0\r\n--"]), 'a"b\\.txt');
      multipart.append("text", text);
      const seen = [await next()];
      for (const body of [new URLSearchParams({ text }), multipart, new URLSearchParams("text=")]) {
        const event = next();
        await fetch("/form", { method: "POST", body });
        seen.push(await event);
      }
      return seen;
    }, text);
    const lines = text.replace(/\r\n?/g, "\n");
    assert.deepEqual(events, [["1", "missed"], ["2", lines], ["3", lines], ["4", ""]]);
  });

  it("fan_out has its requests in flight together, and reports each", async (test) => {
    const waiting = [];
    const server = createServer((request, response) => {
      if (waiting.push(() => response.end(request.url)) === 3) waiting.forEach((end) => end());
    }).listen(0, "127.0.0.1");
    test.after(() => server.close());
    await once(server, "listening");
    const urls = ["/a", "/bb", "/ccc"].map((end) => `http://127.0.0.1:${server.address().port}${end}`);
    const run = await promisify(execFile)(program("fan_out"), [...urls, "?"]).catch((error) => error);
    assert.equal(run.code, 1);
    const lines = run.stdout.split("\n");
    assert.deepEqual(lines.slice(0, 3), urls.map((url, index) => `${url}: 200, ${index + 2} bytes`));
    assert.match(lines[3], /^\?: failed: not a URL/);
  });
});
