// Uses the timeline in Chromium as a learner would. Its argument is the folder of the programs.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, it, after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { findClippedText, launchBrowser, windows } from "../../../../common/scripts/javascript/browser.mjs";

const program = (name) => path.join(process.argv[2], name);
const browser = await launchBrowser();
const folder = mkdtempSync(path.join(tmpdir(), "timeline "));
const traceFile = path.join(folder, "trace.json");
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
await page.addInitScript(`window.findClippedText = ${findClippedText};`);
await page.addInitScript(() => {
  const { clearRect, fillText, strokeRect } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...box) {
      window.labels = [];
      clearRect.apply(this, box);
    },
    strokeRect(x, y, width, height) { // The frame around the current step.
      window.markedLane = y >= 0 && y + height <= this.canvas.height ? y + height : NaN;
      strokeRect.call(this, x, y, width, height);
    },
    fillText(text, x, y) {
      window.labels.push({ text, x, y, fits: x + this.measureText(text).width <= this.canvas.width });
      fillText.call(this, text, x, y);
    },
  });
});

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

const labels = () => page.evaluate(() => window.labels);

/** Presses Next from the first step to the last, and returns what the page showed at each. */
async function walk() {
  return JSON.parse(await page.evaluate(() => {
    const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
    document.getElementById("first").click();
    const steps = Array.from({ length: Number(document.getElementById("slider").max) + 1 }, () => {
      const lines = ["sentence", "meaning", "wall", "where"].map((id) => [id, texts(`#${id}`)[0]]);
      const boxes = ["ready", "thread", "workers", "waiting"].map((id) => [id, texts(`#${id} li:not(.aside)`)]);
      const cutLabels = window.labels.filter(({ text, x, fits }) => !fits || (x === 8 && text.endsWith("…")));
      const shown = {
        ...Object.fromEntries([...lines, ...boxes]),
        calls: texts("#calls button"),
        line: texts("#code [aria-current] code")[0],
        lanesTop: Math.round(document.getElementById("lanes").getBoundingClientRect().top + scrollY),
        marksLane: window.markedLane + document.getElementById("canvas").getBoundingClientRect().top + scrollY < innerHeight,
        clipped: [...window.findClippedText("#lanes"), ...cutLabels.map(({ text }) => text)],
      };
      document.getElementById("next").click();
      return shown;
    });
    return JSON.stringify(steps); // Playwright is slow to pass many objects.
  }));
}

/** Records a server, and walks its page in every window. */
async function walkServer(command, options = []) {
  await open("--record", ...options, "--", ...command);
  assert.equal(await text("#notices"), "");
  let steps;
  for (const size of [windows[2], windows[0], windows[1]]) { // The other tests need the last.
    await page.setViewportSize(size);
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    steps = await walk();
    for (const { sentence, clipped, lanesTop, marksLane } of steps) {
      assert.deepEqual({ clipped, lanesTop, marksLane }, { clipped: [], lanesTop: steps[0].lanesTop, marksLane: true },
        `${size.width}: ${sentence}: ${JSON.stringify({ clipped, lanesTop, marksLane })}`);
    }
  }
  const place = (start) => {
    const index = steps.findIndex(({ sentence }) => sentence.startsWith(start));
    assert.notEqual(index, -1, `no step says: ${start}`);
    return index;
  };
  return { steps, place, at: (start) => steps[place(start)] };
}

const walkStage = (name) => walkServer([program(name)], name === "capstone" ? [] : ["--stage", /\d+/.exec(name)[0]]);
const pythonServer = fileURLToPath(new URL("fixtures/server.py", import.meta.url));
const behindSilentA = "B waits behind A: the thread is blocked reading from A, who has nothing to say.";
const behindBusyA = "B and C wait behind A: the thread is busy with A's request.";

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

  behaviour("shows that stage 1 answers B only after A has left, and says why", async () => {
    const { place, at } = await walkStage("stage1_blocking");
    assert.ok(place("client A leaves") < place("task 1 (client B) computes fibonacci(12)"));
    const { thread, wall, where, calls, line } = at("client B asks");
    assert.match(thread[0], /^task 1 blocks in read on socket \d+ \(client A\)$/);
    assert.equal(wall, behindSilentA);
    assert.deepEqual([where, line], ["task 1 is blocked here", "return socket_.read();"]);
    assert.deepEqual(calls.slice(-3), ["accept_clients", "handle_client", "BlockingSocket::read"]);
  });

  behaviour("shows that stage 2 spins and never waits", async () => {
    const { steps, at } = await walkStage("stage2_generators");
    assert.ok(steps.some(({ thread, meaning }) => /finds nothing to do/.test(thread[0]) && /burns/.test(meaning)));
    assert.ok(steps.every(({ thread, waiting }) => thread.length <= 1 && waiting.length === 0));
    assert.match(at("task 2 (client A) yields").line, /^co_yield \{\};/);
  });

  for (const [stage, pause, calls] of [
    ["stage3_select_scheduler", "co_yield Wait{", ["handle_client", "AsyncSocket::read"]],
    ["stage4_fibers", "Fiber::suspend(", ["a lambda", "handle_client"]],
    ["stage5_async_socket", "Fiber::suspend(", ["a lambda", "handle_client", "AsyncSocket::read"]],
  ]) {
    behaviour(`shows that ${stage} runs the front of its queue, and polls once it is empty`, async () => {
      const { steps, place, at } = await walkStage(stage);
      for (const [index, { sentence, ready, thread }] of steps.entries()) {
        assert.ok(thread.length <= 1);
        if (sentence.endsWith(" runs")) assert.equal(`${steps[index - 1].ready[0]} runs`, sentence);
        if (sentence.includes(" polls ")) assert.deepEqual(ready, []);
      }
      const computes = place("task 2 (client A) computes fibonacci(10)");
      assert.ok(place("client A asks") < computes && computes < place("client A gets 55"));
      assert.match(steps[computes].waiting[0], /^task 1 waits to read socket \d+ \(new clients\)$/);
      assert.equal(at("client C asks").wall, behindBusyA);

      for (const paused of [at("task 2 waits to read"), at("task 2 (client A) is ready")]) {
        assert.deepEqual([paused.where, paused.calls], ["task 2 (A) is paused here", calls]);
        assert.ok(paused.line.startsWith(pause), paused.line);
      }
    });
  }

  for (const stage of ["stage6_timers", "stage7_promises", "stage8_streams", "stage9_workers",
                       "stage10_cancellation"]) {
    behaviour(`shows the task and the line that serve each client of ${stage}`, async () => {
      const { steps, place, at } = await walkStage(stage);
      const { where, line } = steps.find(({ sentence }) => sentence.endsWith("(client A) computes fibonacci(10)"));
      assert.match(where, /\(A\) runs here$/);
      assert.match(line, /reply_to/);
      assert.ok(steps.every(({ thread }) => thread.length <= 1));
      assert.match(steps.find(({ sentence }) => sentence.includes(" polls ")).line, /epoll_wait/);
      assert.match(at("the scheduler fires a timer").line, /timers_\.pop\(\)\) callback\(\)/);
      assert.deepEqual(steps.filter(({ line }) => /trace::note/.test(line ?? "")).map(({ sentence }) => sentence), []);
      if (stage === "stage7_promises") {
        const settled = steps.flatMap(({ sentence }) => /^the scheduler resolves the promise (.*)/.exec(sentence)?.[1] ?? []);
        assert.deepEqual(new Set(settled), new Set(["of a sleep", "that then() returned", "that all() returned"]));
      }
      if (stage === "stage10_cancellation") {
        assert.match(steps.find(({ sentence }) => sentence.endsWith("finds the reset, and asks the job to stop")).meaning, /helper/);
      }
      if (stage !== "stage9_workers") return;
      const waits = steps.slice(place("task 2 (client A) hands"))
        .find(({ sentence }) => sentence.endsWith("(client A) waits for a promise"));
      assert.deepEqual([waits.calls.slice(-2), waits.line], [["handle_client", "await"], "Fiber::suspend();"]);
      const works = steps.find(({ sentence }) => /^worker \d+ \(client A\) runs/.test(sentence));
      assert.match(works.where, /^worker \d+ \(A\) computes here$/);
      assert.match(works.line, /reply_to/);
      assert.ok(steps.some(({ workers, thread }) => workers.length === 1 && /\(client B\)/.test(thread[0])));
    });
  }

  behaviour("shows the capstone's worker beside the thread, and no timer or watcher in the queue", async () => {
    const { steps } = await walkStage("capstone");
    assert.ok(steps.some(({ workers }) => /^worker \d+ \(client A\) runs job/.test(workers[0])));
    for (const { ready, thread } of steps) {
      assert.ok(!thread.some((card) => card.startsWith("worker")), `${thread}`);
      assert.ok(ready.every((name) => name.startsWith("task")), `${ready}`);
      assert.ok(thread.slice(0, -1).every((card) => card.includes(" has called ")), `${thread}`);
    }
    const lineOf = (words) => steps.find(({ sentence }) => sentence.includes(words)).line;
    assert.match(lineOf(" accepts a connection "), /try_accept/);
    assert.match(lineOf(" reads 3 bytes "), /try_read/);
    assert.match(lineOf(" writes 9 bytes "), /try_write/);
    for (const { calls } of steps) assert.ok(calls.every((call, index) => call !== calls[index - 1]), `${calls}`);
  });

  behaviour("shows from its system calls that a blocking server keeps B waiting", async () => {
    const { place, at } = await walkServer(["python3", pythonServer, "blocking"]);
    assert.equal(at("client B asks").wall, behindSilentA);
    assert.ok(place("client A leaves") < place("client B gets 144"));
  });

  behaviour("shows from its system calls that asyncio polls, and that a computation stops it", async () => {
    const { steps } = await walkServer(["python3", pythonServer, "asyncio"]);
    assert.ok(steps.some(({ waiting }) => /^thread 1 polls in epoll/.test(waiting[0])));
    assert.ok(steps.every(({ sentence }) => !sentence.includes("blocks")));
    assert.ok(steps.some(({ wall }) => wall === behindBusyA));
  });

  behaviour("shows from its system calls that Node computes for A beside a loop that polls", async () => {
    const { steps } = await walkServer([program("peer_node"), "--port", "0"]);
    assert.ok(steps.some(({ thread, waiting }) =>
      thread.some((card) => /^thread [2-9] \(client A\) runs/.test(card)) && waiting.some((card) => /^thread 1 polls/.test(card))));
  });

  behaviour("shows where a task waits when its card or its lane's name is clicked, and stays at the step", async () => {
    const { place } = await walkStage("stage5_async_socket");
    const step = place("task 3 (client B) computes fibonacci(12)");
    await page.fill("#slider", String(step));
    const clickName = async (name) => {
      const { y } = (await labels()).find(({ text, x }) => x === 8 && text.startsWith(name));
      await page.click("#canvas", { position: { x: 20, y } });
    };
    for (const [click, where] of [
      [() => page.click("#waiting >> text=task 2"), "task 2 (A) is paused here"],
      [() => clickName("task 1"), "task 1 (accepts) is paused here"],
      [() => clickName("client A"), "task 2 (A) is paused here"],
      [() => clickName("task 4"), "task 4 is not there yet."],
      [() => page.press("#waiting button:has-text('task 1')", "Enter"), "task 1 (accepts) is paused here"],
    ]) {
      await click();
      assert.deepEqual([await text("#where"), await stepNumber()], [where, step + 1]);
    }
    assert.match(await text("#code [aria-current]"), /Fiber::suspend/);
    await page.click("#next");
    assert.match(await text("#where"), /^task 3 /);
  });

  behaviour("would notice clipped text", async () => {
    await openEvents(twoTasks);
    for (const rule of [".story { height: 9px; min-height: 0; overflow: hidden }", "#boxes li { width: 2ch; white-space: nowrap }",
      "#log li { width: 2000px }"]) {
      const style = await page.addStyleTag({ content: rule });
      assert.notDeepEqual(await page.evaluate(() => window.findClippedText("#lanes")), [], rule);
      await style.evaluate((node) => node.remove());
    }
  });

  behaviour("calls one empty turn harmless", async () => {
    await openEvents([["B", 0, "polling", "the scheduler polls 1 socket"],
      ["i", 0, "spins", "the scheduler finds nothing to do, 1 time"]]);
    await page.keyboard.press("End");
    assert.match(await text("#meaning"), /harmless/);
  });

  behaviour("keeps its step and its axis over a reload", async () => {
    await openEvents(twoTasks);
    for (const key of ["Shift+ArrowRight", "t"]) await page.keyboard.press(key);
    await page.reload();
    assert.equal(await stepNumber(), 11);
    assert.equal(await page.getAttribute("#by-time", "aria-pressed"), "true");
  });

  behaviour("follows a dark theme, lanes included", async () => {
    await openEvents(twoTasks);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.waitForFunction(() => {
      const corner = document.getElementById("canvas").getContext("2d").getImageData(1, 1, 1, 1).data;
      return corner[0] < 60 && getComputedStyle(document.body).backgroundColor === "rgb(15, 19, 25)";
    });
    await page.emulateMedia({ colorScheme: "light" });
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
    assert.ok(await page.isHidden("#workers"));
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

    await page.click("#canvas", { position: { x: 255, y: 40 } });
    assert.deepEqual(await cards("thread"), ["task 1 computes fibonacci(9)"]);

    await page.selectOption("#speed", "1000");
    await page.click("#play");
    await page.locator("#position", { hasText: "step 20 of 20" }).waitFor();
    assert.equal(await text("#play"), "Play");
  });

  behaviour("zooms, pans by dragging, zooms where it was panned to, and fits again", async () => {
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
    await page.click("#zoom-in");
    const written = (await labels()).map(({ text }) => text);
    assert.ok(written.some((label) => label.startsWith("counts")), `${written}`);
    // The label of an instant that is out of sight would come at the edge, before the first dot.
    const counts = (await labels()).filter(({ text }) => text.startsWith("counts")).map(({ x }) => x);
    const gaps = counts.slice(1).map((x, index) => Math.round(x - counts[index]));
    assert.equal(new Set(gaps).size, 1, `${gaps}`);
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
    assert.ok((await page.$eval("#lanes", (lanes) => lanes.scrollTop / lanes.scrollHeight)) > 0.98);

    await page.keyboard.press("t");
    await page.click("#slider");
    assert.ok(Math.abs((await stepNumber()) / last - 0.5) < 0.05);
    assert.ok((await cards("thread")).length <= 1);
  });
});
