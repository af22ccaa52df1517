// Node.js: a callback for each read, and a pool of worker threads for heavy requests.
import net from "node:net";
import os from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker } from "node:worker_threads";

const maxN = 45;
const heavyFrom = 20;
const maxLineSize = 1024;

/** @type {(n: number) => number} */
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

/** @type {(lines: string[]) => string} */
function repliesTo(lines) {
  let replies = "";
  for (const line of lines) {
    if (line.trim() === "") continue;
    const n = Number(line);
    const valid = Number.isInteger(n) && n >= 0 && n <= maxN;
    replies += valid ? `${fibonacci(n)}\n` : `error: send a number from 0 to ${maxN}\n`;
  }
  return replies;
}

class Pool {
  /** @type {Worker[]} */
  #idle;
  /** @type {{lines: string[], done: (replies: string) => void}[]} */
  #jobs = [];

  /** @param {number} size */
  constructor(size) {
    this.#idle = Array.from({ length: size }, () => new Worker(new URL(import.meta.url)));
  }

  /** Resolves once every worker has loaded this file. */
  started() {
    return Promise.all(this.#idle.map(() => new Promise((done) => this.run([], done))));
  }

  /** @type {(lines: string[], done: (replies: string) => void) => void} */
  run(lines, done) {
    this.#jobs.push({ lines, done });
    const worker = this.#idle.pop();
    if (worker) this.#employ(worker);
  }

  /** @param {Worker} worker */
  #employ(worker) {
    const job = this.#jobs.shift();
    if (!job) return void this.#idle.push(worker);
    worker.postMessage(job.lines);
    worker.once("message", (replies) => {
      this.#employ(worker);
      job.done(replies);
    });
  }
}

/**
 * The client is paused while its replies are computed or queued, which keeps them in order.
 * @type {(client: net.Socket, pool: Pool) => void}
 */
function serve(client, pool) {
  let partial = "";
  let computing = false;
  /** @type {(lines: string[], deliver: (replies: string) => void) => void} */
  const answer = (lines, deliver) => {
    if (!lines.some((line) => Number(line) >= heavyFrom)) return deliver(repliesTo(lines));
    computing = true;
    client.pause();
    pool.run(lines, (replies) => {
      computing = false;
      client.resume();
      deliver(replies);
      if (client.readableEnded) finish();
    });
  };
  const finish = () => {
    if (!computing && !client.writableEnded) answer([partial], (replies) => client.end(replies));
  };
  client.on("data", (bytes) => {
    const lines = (partial + bytes.toString("latin1")).split("\n");
    partial = lines.pop() ?? "";
    if (partial.length > maxLineSize) return void client.destroy();
    answer(lines, (replies) => client.write(replies, "latin1") || client.pause());
  });
  client.on("drain", () => client.resume());
  client.on("end", finish);
  client.on("error", () => client.destroy());
}

async function main() {
  const { values } = parseArgs({
    options: { port: { type: "string" }, workers: { type: "string" } },
  });
  const pool = new Pool(Number(values.workers ?? os.availableParallelism()));
  await pool.started();
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
    serve(client, pool),
  );
  server.listen({ host: "127.0.0.1", port: Number(values.port ?? 12021), backlog: 4096 }, () => {
    const { port } = /** @type {net.AddressInfo} */ (server.address());
    console.log(`listening on 127.0.0.1:${port}`);
  });
}

if (isMainThread) await main();
else parentPort?.on("message", (lines) => parentPort?.postMessage(repliesTo(lines)));
