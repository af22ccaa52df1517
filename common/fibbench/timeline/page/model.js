// The recording as a list of steps, and what each lane is doing at any one of them. A step is an
// entry that begins a span or marks an instant.
import { countUpTo } from "./words.js";

/** @typedef {{name: string, file: string, line: number}} Call */
/** @typedef {{kind: "thread" | "fiber" | "generators" | "turn", calls: Call[]}} Place */
/** @typedef {{lines: string[], edited: boolean}} SourceFile */
/** @typedef {"tasks" | "threads" | "clients"} View */

/**
 * What page.cpp writes. See recording.hpp.
 * @typedef {object} Batch
 * @property {string} title
 * @property {View} view
 * @property {string[]} notices
 * @property {number} complete
 * @property {[phase: string, lane: number, microseconds: number, category: string, text: string,
 *   client: string, place: number][]} entries
 * @property {Place[]} places
 * @property {Record<string, SourceFile>} files
 */

/**
 * @typedef {object} Step
 * @property {Lane} lane
 * @property {string} category
 * @property {string} text
 * @property {string} client Whom it concerns, if anyone.
 * @property {boolean} [isGuess] Whether that is only the likeliest client.
 * @property {number} end The step at which the span that begins here is over; 0 for an instant.
 * @property {Place | undefined} place
 * @property {number | undefined} origin The step whose place is shown at this one.
 */

/** In microseconds. A thread that runs for this long without a system call is computing. */
const longRun = 15_000;

export class Lane {
  /**
   * @param {number} id
   * @param {string} name
   */
  constructor(id, name) {
    this.id = id;
    this.name = name;
    this.row = 0;
    /** @type {number[]} */
    this.steps = [];
    /** Those of its steps that begin spans. @type {number[]} */
    this.spans = [];
    /** Whom it has served. @type {Set<string>} */
    this.clients = new Set();
    this.accepts = false;
    /** Its last step that has a place. @type {number | undefined} */
    this.origin = undefined;
  }

  get isClient() {
    return this.id < 0;
  }

  get isWorker() {
    return this.name.startsWith("worker");
  }

  /** Clients come first, then the scheduler, the workers, and the tasks, of which there may be many. */
  get group() {
    return [this.isClient, this.id === 0, this.isWorker, true].indexOf(true);
  }

  /** Its name, and whom it is there for. */
  get label() {
    if (this.isClient || this.id === 0) return this.name;
    if (this.accepts) return this.clients.size === 0 ? `${this.name} (accepts)` : this.name;
    return this.clients.size === 1 ? `${this.name} (${[...this.clients]})` : this.name;
  }

  /**
   * Its last step up to `step`, if it has one.
   * @type {(step: number) => number | undefined}
   */
  latest(step) {
    return this.steps[countUpTo(this.steps, step) - 1];
  }

  /**
   * Its first step after `step`, if it has one.
   * @type {(step: number) => number | undefined}
   */
  next(step) {
    return this.steps[countUpTo(this.steps, step)];
  }
}

export class Trace {
  /** @type {Step[]} */
  steps = [];
  /** The time of each step, in microseconds. @type {number[]} */
  times = [];
  /** The lanes that have steps, from top to bottom. @type {Lane[]} */
  lanes = [];
  /** For each client, the server's steps that concern it. @type {Map<string, number[]>} */
  served = new Map();
  /** @type {Set<string>} */
  categories = new Set();
  /** @type {Map<string, SourceFile>} */
  files = new Map();
  /** @type {string[]} */
  notices = [];
  /** @type {View} */
  view = "tasks";
  title = "";
  entryCount = 0;
  /** The time up to which all is known, in microseconds. */
  complete = 0;

  /** @type {Map<number, Lane>} */
  #lanesById = new Map();
  /** The origin of the last step on the loop's thread. @type {number | undefined} */
  #origin = undefined;

  get length() {
    return this.steps.length;
  }

  /**
   * When a step happened. For one that has not, the time up to which we know that.
   * @param {number | undefined} step
   */
  timeOf(step) {
    return this.times[step ?? Infinity] ?? this.complete;
  }

  /** @param {Batch} batch */
  append(batch) {
    const unsettled = this.view === "threads" ? this.openSpans(this.length - 1) : [];
    const first = this.length;
    ({ title: this.title, view: this.view, notices: this.notices } = batch);
    for (const [name, file] of Object.entries(batch.files)) this.files.set(name, file);
    for (const [phase, id, time, category, text, client, place] of batch.entries) {
      const lane = this.#lanesById.get(id) ?? new Lane(id, id < 0 ? `client ${client}` : `task ${id}`);
      this.#lanesById.set(id, lane);
      if (phase === "M") lane.name = text;
      if (phase === "R") this.#reword(lane, text);
      if (phase === "B" || phase === "E") this.#closeSpan(lane);
      if (phase === "B" || phase === "i") {
        const end = phase === "B" ? Infinity : 0;
        this.#addStep({ lane, category, text, client, end, place: batch.places[place], origin: 0 });
        this.times.push(time);
      }
    }
    this.entryCount += batch.entries.length;
    this.complete = Math.max(batch.complete, this.times.at(-1) ?? 0);
    if (this.view === "threads") {
      for (const span of unsettled) this.#guessClient(span);
      for (let step = first; step < this.length; ++step) this.#guessClient(step);
    }
    this.lanes.sort((a, b) => a.group - b.group || Math.abs(a.id) - Math.abs(b.id));
    this.lanes.forEach((lane, row) => (lane.row = row));
  }

  /** @type {(lane: Lane, text: string) => void} */
  #reword(lane, text) {
    const span = this.steps[lane.spans.at(-1) ?? -1];
    if (span) span.text = text;
  }

  /**
   * System calls do not say for whom a thread computes. The likeliest client is the one whose
   * request has been read last, by any thread, and has no answer yet.
   * @param {number} number
   */
  #guessClient(number) {
    const step = this.steps[number];
    const lasts = this.timeOf(step.lane.next(number)) - this.times[number];
    if (step.category !== "running" || step.client || lasts < longRun) return;
    const reads = [...this.served.values()]
      .map((attention) => attention[countUpTo(attention, number) - 1])
      .filter((latest) => / reads \d+ bytes /.test(this.steps[latest]?.text));
    if (reads.length === 0) return;
    Object.assign(step, { client: this.steps[Math.max(...reads)].client, isGuess: true });
    step.lane.clients.add(step.client);
  }

  /** @param {Lane} lane */
  #closeSpan(lane) {
    const span = this.steps[lane.spans.at(-1) ?? -1];
    if (span?.end === Infinity) span.end = this.length;
  }

  /** @param {Step} step */
  #addStep(step) {
    const { lane, category, client } = step;
    const number = this.length;
    this.steps.push(step);
    this.categories.add(category);
    if (lane.steps.length === 0) this.lanes.push(lane);
    lane.steps.push(number);
    if (step.end > 0) lane.spans.push(number);

    if (client && !lane.isClient) {
      if (step.text.includes(" accepts a connection ")) lane.accepts = true;
      else lane.clients.add(client);
      if (!this.served.has(client)) this.served.set(client, []);
      this.served.get(client)?.push(number);
    }

    // A watcher or a timer has no line at which it waits, only the one that added it.
    const isCallbackAtRest = category === "waiting" && !lane.name.startsWith("task");
    if (step.place?.calls.length && !isCallbackAtRest) lane.origin = number;
    step.origin = lane.origin ?? this.#origin;
    if (!lane.isClient && !lane.isWorker) this.#origin = step.origin;
  }

  /**
   * The step that began the span which a lane is in at `step`, if it is in one.
   * @type {(lane: Lane, step: number) => number | undefined}
   */
  spanAt(lane, step) {
    const span = lane.spans[countUpTo(lane.spans, step) - 1];
    return this.steps[span]?.end > step ? span : undefined;
  }

  /**
   * The spans open at `step`, oldest first: the order of a queue.
   * @param {number} step
   */
  openSpans(step) {
    return this.lanes.flatMap((lane) => this.spanAt(lane, step) ?? []).sort((a, b) => a - b);
  }

  /**
   * Whether a client does something at a step, and does not just see what the server did.
   * @param {number} step
   */
  isClientsAct(step) {
    const { lane, text } = this.steps[step];
    return lane.isClient && !/^client \w+ (gets|has all|finds|fails)/.test(text);
  }

  /**
   * The next step at which something gets done, or else the last: a way past idle turns.
   * @param {number} step
   */
  nextInstant(step) {
    let next = step + 1;
    while (next < this.length - 1 && this.steps[next].end > 0) ++next;
    return next;
  }
}
