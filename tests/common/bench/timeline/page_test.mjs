// Uses the timeline in Chromium as a learner would. Its argument is the folder of the programs.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, it, after } from "node:test";
import { pathToFileURL } from "node:url";

import { launchBrowser } from "../../../../common/scripts/javascript/browser.mjs";

const program = (name) => path.join(process.argv[2], name);
const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "timeline "));
const traceFile = path.join(folder, "trace.json");
const page = await browser.newPage({ viewport: { width: 1280, height: 740 } });

const complaints = [];
page.on("pageerror", (error) => complaints.push(error));
page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));

/** Like `it`, and fails too if the page throws or asks for any other file. */
function behaviour(name, body) {
  it(name, async () => {
    await body();
    assert.deepEqual(complaints.splice(0), []);
  });
}

let pages = 0;
async function open(...source) {
  const file = path.join(folder, `${++pages}.html`);
  execFileSync(program("fibbench"), ["timeline", "--html", file, ...source]);
  await page.goto(pathToFileURL(file).href);
}

/** Opens a trace of [phase, lane, category, text] events, one a millisecond. */
function openEvents(events) {
  const traceEvents = events.map(([ph, tid, cat, name], index) =>
    ({ ph, tid, cat, name, ts: 1000 * index, args: { name } }));
  writeFileSync(traceFile, JSON.stringify({ fibloop_trace_version: 1, traceEvents }));
  return open(traceFile);
}

const text = (selector) => page.textContent(selector);
const cards = (id) => page.locator(`#${id} li:not(.aside)`).allTextContents();
const stepNumber = async () => Number(await page.inputValue("#slider")) + 1;
const picture = () => page.$eval("#canvas", (canvas) => canvas.toDataURL());

/** Presses Next to the end, and returns what the page showed at each step. */
function walk() {
  return page.evaluate(() => {
    const texts = (id) =>
      [...document.querySelectorAll(`#${id} li:not(.aside)`)].map((card) => card.textContent);
    return Array.from({ length: Number(document.getElementById("slider").max) + 1 }, () => {
      const sentence = document.getElementById("sentence").textContent;
      const boxes = ["ready", "thread", "workers", "waiting"].map((id) => [id, texts(id)]);
      const shown = { sentence, ...Object.fromEntries(boxes) };
      document.getElementById("next").click();
      return shown;
    });
  });
}

async function walkStage(name) {
  await open("--record", "--", program(name));
  assert.equal(await text("#notices"), "");
  const steps = await walk();
  const place = (start) => {
    const index = steps.findIndex(({ sentence }) => sentence.startsWith(start));
    assert.notEqual(index, -1, `no step says: ${start}`);
    return index;
  };
  return { steps, place };
}

const twoTasks = [
  ["B", 1, "ready", "task 1 is spawned"],
  ["B", 2, "ready", "task 2 is spawned"],
  ["B", 1, "running", "task 1 runs"],
  ["i", 1, "note", "task 1 computes fibonacci(9)"],
  ["B", 1, "waiting", "task 1 waits for a timer"],
  ["B", 1, "ready", "task 1 is ready"],
  ["B", 2, "running", "task 2 runs"],
  ...Array.from({ length: 13 }, (_, count) => ["i", 2, "note", `task 2 counts ${count}`]),
];

describe("the timeline", () => {
  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  });

  behaviour("shows that stage 1 answers B only after A has left", async () => {
    const { steps, place } = await walkStage("stage1_blocking");
    assert.ok(place("client A leaves") < place("task 1 computes fibonacci(12)"));
    assert.ok(steps.some(({ thread }) => /task 1 blocks in read/.test(thread[0])));
  });

  behaviour("shows that stage 2 spins and never waits", async () => {
    const { steps } = await walkStage("stage2_generators");
    assert.ok(steps.some(({ thread }) => /finds nothing to do/.test(thread[0])));
    assert.ok(steps.every(({ thread, waiting }) => thread.length <= 1 && waiting.length === 0));
  });

  for (const stage of ["stage3_select_scheduler", "stage4_fibers", "stage5_async_socket"]) {
    behaviour(`shows that ${stage} runs the front of its queue, and polls once it is empty`, async () => {
      const { steps, place } = await walkStage(stage);
      for (const [index, { sentence, ready, thread }] of steps.entries()) {
        assert.ok(thread.length <= 1);
        if (sentence.endsWith(" runs")) assert.equal(`${steps[index - 1].ready[0]} runs`, sentence);
        if (sentence.includes(" polls ")) assert.deepEqual(ready, []);
      }
      const computes = place("task 2 computes fibonacci(10)");
      assert.ok(place("client A asks") < computes && computes < place("client A gets 55"));
      assert.match(steps[computes].waiting[0], /^task 1 waits to read socket \d+$/);
    });
  }

  behaviour("shows the capstone's worker beside the thread, and no timer or watcher in the queue", async () => {
    const { steps } = await walkStage("capstone");
    assert.ok(await page.isVisible("#beside"));
    assert.ok(steps.some(({ workers }) => /^worker \d+ runs job/.test(workers[0])));
    for (const { ready, thread } of steps) {
      assert.ok(!thread.some((card) => card.startsWith("worker")), `${thread}`);
      assert.ok(ready.every((name) => name.startsWith("task")), `${ready}`);
    }
  });

  behaviour("writes a long lane name in full", async () => {
    const pictureOf = async (name) => {
      await openEvents([["M", 1, "", name], ["B", 1, "waiting", "waits"]]);
      return picture();
    };
    assert.ok((await pictureOf("promise reaction 1000")) !== (await pictureOf("promise reaction 1001")));
  });

  behaviour("steps, jumps and plays by keyboard", async () => {
    await openEvents(twoTasks);
    assert.ok(await page.isHidden("#beside"));
    for (const [key, expected] of [["ArrowLeft", 1], ["ArrowRight", 2], ["Shift+ArrowRight", 12],
      ["ArrowLeft", 11], ["End", 20], ["ArrowRight", 20], ["Home", 1], ["s", 4], ["Home", 1]]) {
      await page.keyboard.press(key);
      assert.equal(await stepNumber(), expected, key);
    }
    await page.keyboard.press("Space");
    await page.locator("#sentence", { hasText: /computes|counts/ }).waitFor();
    await page.keyboard.press("ArrowLeft");
    assert.equal(await text("#play"), "Play");
    await page.keyboard.press("t");
    assert.equal(await page.getAttribute("#by-time", "aria-pressed"), "true");
  });

  behaviour("steps, picks and plays by mouse", async () => {
    await openEvents(twoTasks);
    await page.click("#next");
    assert.deepEqual(await cards("ready"), ["task 1", "task 2"]);
    await page.click("#log >> text=task 1 waits for a timer");
    assert.deepEqual(await cards("waiting"), ["task 1 waits for a timer"]);
    assert.equal(await text("#duration"), "waiting for 1.00 ms");
    await page.click("#next");
    assert.deepEqual(await cards("ready"), ["task 2", "task 1"]);
    assert.match(await text("#meaning"), /^Its wait for a timer is over/);

    await page.click("#canvas", { position: { x: 320, y: 40 } });
    assert.deepEqual(await cards("thread"), ["task 1 computes fibonacci(9)"]);

    await page.selectOption("#speed", "1000");
    await page.click("#play");
    await page.locator("#position", { hasText: "step 20 of 20" }).waitFor();
    assert.equal(await text("#play"), "Play");
  });

  behaviour("zooms, pans by dragging, and fits again", async () => {
    await openEvents(twoTasks);
    const whole = await picture();
    await page.click("#zoom-in");
    const zoomed = await picture();
    const { x, y } = await page.locator("#canvas").boundingBox();
    await page.mouse.move(x + 800, y + 40);
    await page.mouse.down();
    await page.mouse.move(x + 400, y + 40);
    await page.mouse.up();
    assert.equal(new Set([whole, zoomed, await picture()]).size, 3);
    assert.equal(await stepNumber(), 1);
    await page.click("#fit");
    assert.ok((await picture()) === whole);
  });

  behaviour("keeps a trace's text as text", async () => {
    const markup = '</script><!--<script><img src="x.png"> {data} & é';
    await openEvents([["M", 1, "", markup], ["B", 1, "waiting", markup], ["B", 1, "new", "x"]]);
    assert.equal(await text("#sentence"), markup);
    assert.deepEqual(await cards("waiting"), [`${markup} ${markup}`]);
    await page.keyboard.press("End");
    assert.deepEqual(await cards("waiting"), []);
  });

  behaviour("says so when a trace is empty", async () => {
    await openEvents([]);
    assert.equal(await text("#sentence"), "The trace has no events.");
  });

  behaviour("steps through a real trace of over 100,000 events in 2,000 lanes", async () => {
    const server = spawn(program("stage5_async_socket"), ["--port", "0", "--trace", traceFile]);
    try {
      const port = Number(/:(\d+)\n/.exec(await once(server.stdout, "data"))[1]);
      for (let count = 0; count < 2000; ++count) {
        const client = connect(port, "127.0.0.1").end("1\n".repeat(20)).resume();
        await once(client, "close");
      }
    } finally {
      server.kill();
      await once(server, "exit");
    }
    await open(traceFile);
    await page.keyboard.press("End");
    const last = await stepNumber();
    assert.ok(last > 100_000, `${last} steps`);
    await page.keyboard.press("Shift+ArrowLeft");
    assert.equal(await stepNumber(), last - 10);
    assert.match(await text("#sentence"), /^task 2001 /);
    assert.ok((await page.$eval("#lanes", (lanes) => lanes.scrollTop)) > 40_000);

    await page.keyboard.press("t");
    await page.click("#slider");
    assert.ok(Math.abs((await stepNumber()) / last - 0.5) < 0.05);
    assert.ok((await cards("thread")).length <= 1);
  });
});
