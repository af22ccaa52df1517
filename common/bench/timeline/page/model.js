// The trace as a list of steps, and what each lane is doing at any one of them.

/**
 * What page.cpp writes. The four arrays from `times` on have one element for each step.
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} notices
 * @property {{name: string, steps: number[]}[]} lanes
 * @property {string[]} strings
 * @property {number[]} times Microseconds.
 * @property {number[]} categories Indexes into `strings`.
 * @property {number[]} texts Indexes into `strings`.
 * @property {number[]} ends The step at which the span that begins here is over; 0 for an instant.
 */

/** @typedef {{label?: string, fill: string, ink: string, meaning: string}} Style */

const dark = "#1c2330";

/** How each category looks and what it means. Spans are painted in this order, last on top. */
export const styles = new Map(/** @type {[string, Style][]} */ ([
  ["asking", { label: "awaits a reply", fill: "#dcdfe6", ink: dark,
    meaning: "The request lies in a kernel buffer until the server reads it." }],
  ["waiting", { label: "waiting", fill: "#c4e0f7", ink: dark,
    meaning: "It goes to the waiting area, where it costs no CPU. The thread is free for others." }],
  ["polling", { label: "polling", fill: "#6d55b8", ink: "white",
    meaning: "The scheduler asks the kernel what is ready. With nothing to run, it sleeps there." }],
  ["spins", { label: "spinning", fill: "#b0306e", ink: "white",
    meaning: "The loop never sleeps, and burns a core on empty turns. Those are counted, not drawn, "
      + "so the queue turns unseen." }],
  ["blocked", { label: "blocked", fill: "#c2500f", ink: "white",
    meaning: "The whole thread sleeps in this one call, and can serve nobody else until it returns." }],
  ["ready", { label: "ready", fill: "#f7cb55", ink: dark,
    meaning: "It joins the back of the ready queue: it could run, and only needs its turn." }],
  ["running", { label: "running", fill: "#0a7f5f", ink: "white",
    meaning: "It has the thread, and keeps it until it pauses or ends. Nothing can interrupt it." }],
  ["working", { label: "on its own thread", fill: "#1f63c6", ink: "white",
    meaning: "A worker computes beside the loop, whose thread stays free to serve others." }],
  ["added", { fill: dark, ink: "white",
    meaning: "The loop knows of it from now on. It is no task, and does not join the ready queue." }],
  ["note", { fill: "#0a7f5f", ink: "white",
    meaning: "This is ordinary code. Nothing else runs on this thread in the meantime." }],
  ["ends", { fill: dark, ink: "white",
    meaning: "Its function is over, and the scheduler forgets it." }],
  ["client", { fill: "#dcdfe6", ink: dark,
    meaning: "This happens outside the server, which learns of a client only by asking the kernel." }],
]));

/** @type {Style} */
const otherStyle = { fill: "#dcdfe6", ink: dark, meaning: "" };

/**
 * How many elements of a sorted array are at most `value`.
 * @param {ArrayLike<number>} sorted
 * @param {number} value
 */
export function countUpTo(sorted, value) {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

/** @param {number} microseconds */
export function formatDuration(microseconds) {
  if (microseconds < 999.5) return `${Number(microseconds.toPrecision(3))} µs`;
  if (microseconds < 999500) return `${(microseconds / 1e3).toPrecision(3)} ms`;
  return `${Number((microseconds / 1e6).toPrecision(3))} s`;
}

export class Trace {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.length = data.times.length;
    this.lanes = data.lanes.map((lane) => ({
      ...lane,
      spans: lane.steps.filter((step) => data.ends[step] > 0),
    }));
    /** The lane of each step. */
    this.rows = new Uint32Array(this.length);
    this.lanes.forEach((lane, row) => lane.steps.forEach((step) => (this.rows[step] = row)));
  }

  /** @param {number} step */
  category(step) {
    return this.data.strings[this.data.categories[step]];
  }

  /** @param {number} step */
  style(step) {
    return styles.get(this.category(step)) ?? otherStyle;
  }

  /** @param {number} step */
  text(step) {
    return this.data.strings[this.data.texts[step]];
  }

  /** @param {number} step */
  laneName(step) {
    return this.lanes[this.rows[step]].name;
  }

  /**
   * The text without its subject: "waits to read socket 5".
   * @param {number} step
   */
  predicate(step) {
    const text = this.text(step);
    const subject = this.laneName(step) + " ";
    if (text.startsWith(subject)) return text.slice(subject.length);
    return text.replace(/^(task \d+|the scheduler) /, "");
  }

  /**
   * What a step means, in a sentence or two.
   * @param {number} step
   */
  meaning(step) {
    const before = this.spanAt(this.rows[step], step - 1);
    const wakes = before !== undefined && this.category(before) === "waiting";
    if (!wakes || this.category(step) !== "ready") return this.style(step).meaning;
    const wait = this.predicate(before).replace(/^waits /, "");
    return `Its wait ${wait} is over, so it moves to the back of the ready queue.`;
  }

  /**
   * How long a step holds, in words; nothing for an instant outside any span.
   * @param {number} step
   */
  duration(step) {
    const { times, ends } = this.data;
    const row = this.rows[step];
    const span = this.spanAt(row, step);
    if (span === undefined) return "";
    const { steps } = this.lanes[row];
    const next = steps[countUpTo(steps, step)] ?? this.length;
    const end = span === step ? ends[step] : Math.min(next, ends[span]);
    const state = span === step ? (this.style(step).label ?? "lasts") : "goes on";
    if (end === this.length) return `${state} until the trace ends`;
    return `${state} for ${formatDuration(times[end] - times[step])}`;
  }

  /**
   * The step that began the span which a lane is in at `step`, if it is in one.
   * @param {number} row
   * @param {number} step
   */
  spanAt(row, step) {
    const { spans } = this.lanes[row];
    const span = spans[countUpTo(spans, step) - 1];
    return this.data.ends[span] > step ? span : undefined;
  }

  /**
   * A lane's last step up to `step`, if it has one.
   * @param {number} row
   * @param {number} step
   * @returns {number | undefined}
   */
  latestStep(row, step) {
    const { steps } = this.lanes[row];
    return steps[countUpTo(steps, step) - 1];
  }

  /**
   * The next step at which something gets done, or else the last: a way past idle turns.
   * @param {number} step
   */
  nextInstant(step) {
    const next = this.data.ends.indexOf(0, step + 1);
    return next < 0 ? this.length - 1 : next;
  }

  /**
   * The spans open at `step`, oldest first: the order of a queue.
   * @param {number} step
   */
  openSpans(step) {
    return this.lanes.flatMap((_, row) => this.spanAt(row, step) ?? []).sort((a, b) => a - b);
  }
}
