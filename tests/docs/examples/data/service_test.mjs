// Uses the guestbook with Chromium, under with_databases. Its argument is the folder of the programs.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { availableParallelism } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { text as readAll } from "node:stream/consumers";
import { describe, it, after } from "node:test";
import { fileURLToPath } from "node:url";

import { launchBrowser } from "../../../../common/scripts/javascript/browser.mjs";

const browser = await launchBrowser();
const server = spawn(path.join(process.argv[2], "example_service"), ["0"], {
  cwd: fileURLToPath(new URL("../../../..", import.meta.url)),
  stdio: ["ignore", "pipe", "inherit"],
});
const [line] = await once(createInterface(server.stdout), "line");
const url = new URL(line.replace(/.* listening on /, "http://"));

const get = (target) => fetch(new URL(target, url));
const post = (body) => fetch(new URL("/notes", url), {
  method: "POST", body, headers: { "Content-Type": "application/x-www-form-urlencoded" },
});

/** Opens pages until two loops each have one. The kernel picks the loop. */
async function pagesOnDifferentLoops() {
  const pages = new Map();
  for (let tries = 0; tries < 40 && pages.size < Math.min(2, availableParallelism()); ++tries) {
    const page = await browser.newPage();
    await page.goto(url.href);
    const loop = await page.getByText("Live, from loop").textContent();
    if (pages.has(loop)) await page.close();
    else pages.set(loop, page);
  }
  assert.equal(pages.size, Math.min(2, availableParallelism()));
  return [...pages.values()];
}

const sql = (text) => execFileSync("psql", [process.env.SQL_URL, "-Atc", text], { encoding: "utf8" }).trim();
const redis = (...words) => execFileSync("redis-cli", ["--no-auth-warning", "-u", process.env.REDIS_URL.replace("//:", "//default:"), ...words]);

async function livePage() {
  const page = await browser.newPage();
  await page.goto(url.href);
  await page.getByText("Live, from loop").waitFor();
  await page.getByLabel("Note").focus();
  return page;
}

describe("the guestbook", () => {
  after(() => {
    server.kill("SIGKILL");
    return browser.close();
  });

  it("shows a note, as text, in browsers on different loops", async () => {
    const pages = await pagesOnDifferentLoops();
    const text = `<b>Zo\u00eb</b>'); DROP TABLE example_notes; --"\\ \u{1f44b}`;
    await pages[0].getByLabel("Note").fill(text);
    await pages[0].keyboard.press("Enter");
    for (const page of pages) {
      await page.getByText(text).waitFor();
      assert.deepEqual(await page.locator("li").allTextContents(), [text]);
      assert.equal(await page.locator("li *").count(), 0);
    }
    await pages[0].reload();
    await pages[0].getByText(text).waitFor();
  });

  it("serves a note from the cache once it has been read", async () => {
    const note = await (await post("text=kept")).json();
    assert.deepEqual(await (await get(`/notes/${note.id}`)).json(), note);
    sql("DELETE FROM example_notes");
    assert.deepEqual(await (await get("/notes")).json(), []);
    assert.deepEqual(await (await get(`/notes/${note.id}`)).json(), note);
  });

  it("refuses bad input", async () => {
    for (const body of ["", "text=", `text=${"x".repeat(501)}`, "text=%ff", "text=a%00b"]) {
      assert.equal((await post(body)).status, 400, body);
    }
    assert.equal((await get("/notes/1%20OR%201")).status, 400);
    assert.equal((await get("/notes/999")).status, 404);
    assert.equal((await get("/service.cpp")).status, 404);
  });

  it("keeps a pasted note that is too long, and says why", async () => {
    const page = await livePage();
    await page.keyboard.insertText("x".repeat(599));
    await page.keyboard.press("Enter");
    await page.getByText("Not added: a note has 1 to 500 characters").waitFor();
    assert.equal((await page.getByLabel("Note").inputValue()).length, 599);
  });

  it("saves a note once after a double click, and leaves alone what is typed meanwhile", async () => {
    const page = await livePage();
    const held = [];
    await page.route("**/notes", (route) => held.push(route));
    await page.keyboard.type("once");
    await page.getByText("Add", { exact: true }).dblclick();
    await page.getByLabel("Note").fill("the next");
    while (held.length < 2) await page.waitForTimeout(10);
    for (const route of held) await route.fulfill({ response: await route.fetch() });
    await page.getByText("once").waitFor();
    assert.equal(sql("SELECT count(*) FROM example_notes WHERE text = 'once'"), "1");
    assert.equal(await page.getByLabel("Note").inputValue(), "the next");
  });

  it("saves and serves a note while Redis refuses", async () => {
    const page = await livePage();
    redis("ACL", "SETUSER", "default", "-publish", "-get", "-set");
    await page.keyboard.type("alone");
    await page.keyboard.press("Enter");
    await page.getByText("alone").waitFor();
    assert.equal(await page.getByRole("alert").textContent(), "");
    assert.equal((await get(`/notes/${sql("SELECT max(id) FROM example_notes")}`)).status, 200);
    redis("ACL", "SETUSER", "default", "+@all");
  });

  it("says so while the notes cannot be read, and then catches up", async () => {
    sql("ALTER TABLE example_notes RENAME TO away");
    const page = await browser.newPage();
    await page.goto(url.href);
    await page.getByText("The notes cannot be read").waitFor();
    sql("ALTER TABLE away RENAME TO example_notes");
    await page.getByText("Live, from loop").waitFor();
    assert.ok(await page.locator("li").count() > 0);
  });

  it("on SIGTERM answers a request that has begun, and ends the live streams", async () => {
    const live = await get("/live");
    const client = connect(Number(url.port), url.hostname);
    client.write("POST /notes HTTP/1.1\r\nHost: here\r\nExpect: 100-continue\r\nContent-Length: 9\r\n" +
                 "Content-Type: application/x-www-form-urlencoded\r\n\r\n");
    await once(client, "data");
    const exited = once(server, "exit");
    server.kill("SIGTERM");
    while (await get("/notes/1").then(() => true, () => false)) continue; // Until it stops listening.
    client.write("text=last");
    assert.match(await readAll(client), /^HTTP\/1.1 201 [^]*"last"/);
    assert.match(await live.text(), /event: ?loop/);
    assert.deepEqual(await exited, [0, null]);
  });
});
