// The live page: it asks `fibbench live` for the news, and has buttons that work clients.
import { Trace } from "./model.js";
import { savePage } from "./save.js";
import { create, element } from "./words.js";

/**
 * @typedef {object} News
 * @property {number} edition If it is not the one asked for, the batch replaces all that we have.
 * @property {number} port Where people can connect.
 * @property {{name: string, reading: boolean}[]} clients
 * @property {import("./model.js").Batch} batch
 */

/** @type {(label: string, action: string, client?: string) => HTMLElement} */
function actionButton(label, action, client = "") {
  const button = create("button", "", label);
  button.addEventListener("click", async ({ detail }) => {
    // The first click of a double click may put another button in this one's place.
    if (detail > 1 && client) return;
    const address = `press?${new URLSearchParams({ action, client })}`;
    element("refusal").textContent = await fetch(address, { method: "POST" })
      .then((answer) => answer.text())
      .catch(() => ""); // The server has stopped, which the next request for news will show.
  });
  return button;
}

/** @param {News} news */
function showClients({ clients, port }) {
  const groups = clients.map(({ name, reading }) => {
    const group = create("div", "client", create("b", "", name),
      actionButton("Ask", "ask", name),
      actionButton("Ask heavy", "ask-heavy", name),
      reading ? actionButton("Stop reading", "stop-reading", name)
        : actionButton("Read again", "read-again", name),
      actionButton("Leave", "leave", name));
    return Object.assign(group, { role: "group", ariaLabel: `client ${name}` });
  });
  element("clients").replaceChildren(actionButton("Connect a client", "connect"), ...groups);
  element("command").textContent = `nc 127.0.0.1 ${port}`;
}

/** @type {(milliseconds: number) => Promise<void>} */
const rest = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/**
 * Never returns. If its server is started again, it shows the new run.
 * @param {import("./player.js").Player} player
 */
export async function followServer(player) {
  element("live").hidden = element("save").hidden = false;
  element("last").textContent = "Now";
  let edition = 0;
  let buttons = "";
  /** What the trace is made of, for Save. @type {import("./model.js").Batch[]} */
  let batches = [];
  element("save").addEventListener("click", () => savePage(batches));

  /** @param {News} news */
  function take(news) {
    const isFirst = edition === 0;
    const trace = news.edition === edition ? player.trace : new Trace();
    const { batch } = news;
    edition = news.edition;
    if (trace !== player.trace) batches = [];
    const hasNews = batch.entries.length > 0 || batch.notices.length > trace.notices.length;
    const newFiles = Object.entries(batch.files).filter(([name]) => !trace.files.has(name));
    if (hasNews) batches.push({ ...batch, files: Object.fromEntries(newFiles) });
    trace.append(batch);
    if (hasNews || trace !== player.trace) player.update(trace);
    if (isFirst && !player.resume(String(edition))) {
      player.show(player.last);
      player.play();
    }
    const wanted = JSON.stringify([news.clients, news.port]);
    if (buttons !== wanted) showClients(news);
    buttons = wanted;
  }

  while (true) {
    const news = await fetch(`news?edition=${edition}&have=${player.trace.entryCount}`)
      .then((answer) => answer.json())
      .catch(() => undefined);
    element("gone").hidden = news !== undefined;
    element("live").hidden = news === undefined;
    player.isGrowing = news !== undefined;
    if (news) take(news);
    player.tellTime();
    await rest(news ? 100 : 1000);
  }
}
