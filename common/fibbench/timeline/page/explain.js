// What each state looks like, and what to say about a step.
import { countUpTo, formatDuration } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */

/**
 * @typedef {object} Style
 * @property {string} [label] In the legend.
 * @property {string} fill
 * @property {string} ink
 * @property {string} meaning
 * @property {string} [forThreads] The meaning where lanes are threads, not tasks.
 */

const dark = "#1c2330";

/** Spans are painted in this order, last on top. The colours serve both themes. */
export const styles = new Map(/** @type {[string, Style][]} */ ([
  ["asking", { label: "awaits a reply", fill: "#cfd4de", ink: dark,
    meaning: "The request lies in a kernel buffer until the server reads it." }],
  ["waiting", { label: "waiting", fill: "#b5d8f5", ink: dark,
    meaning: "It goes to the waiting area, where it costs no CPU. The thread is free for others.",
    forThreads: "It sleeps until there is work for it, or a lock is free." }],
  ["polling", { label: "polling", fill: "#6d55b8", ink: "white",
    meaning: "The scheduler asks the kernel what is ready. With nothing to run, it sleeps there.",
    forThreads: "It asks the kernel which of its sockets are ready, and sleeps there until one is." }],
  ["spins", { label: "spinning", fill: "#b0306e", ink: "white",
    meaning: "The loop never sleeps, and burns a core on empty turns. Those are counted, not drawn, "
      + "so the queue turns unseen." }],
  ["blocked", { label: "blocked", fill: "#b8480b", ink: "white",
    meaning: "The whole thread sleeps in this one call, and can serve nobody else until it returns." }],
  ["ready", { label: "ready", fill: "#f7cb55", ink: dark,
    meaning: "It joins the back of the ready queue: it could run, and only needs its turn." }],
  ["running", { label: "running", fill: "#0a7f5f", ink: "white",
    meaning: "It has the thread, and keeps it until it pauses or ends. Nothing can interrupt it.",
    forThreads: "It runs the program's own code, and notices no socket until it next asks the kernel." }],
  ["working", { label: "on its own thread", fill: "#1f63c6", ink: "white",
    meaning: "A worker computes beside the loop, whose thread stays free to serve others." }],
  ["added", { fill: "#7d8799", ink: "white",
    meaning: "The loop knows of it from now on. It is no task, and does not join the ready queue." }],
  ["note", { fill: "#0a7f5f", ink: "white",
    meaning: "This is ordinary code. Nothing else runs on this thread in the meantime.",
    forThreads: "The call has returned, and the thread goes on with the program's own code." }],
  ["ends", { fill: "#7d8799", ink: "white",
    meaning: "Its function is over, and the scheduler forgets it.",
    forThreads: "The thread is gone." }],
  ["client", { fill: "#cfd4de", ink: dark,
    meaning: "This happens outside the server, which learns of a client only by asking the kernel." }],
]));

/** @type {Style} */
const otherStyle = { fill: "#cfd4de", ink: dark, meaning: "" };

/** @param {string} category */
export const styleOf = (category) => styles.get(category) ?? otherStyle;

/** @type {(trace: Trace, style: Style) => string} */
export const meaningOf = (trace, style) =>
  (trace.view === "threads" && style.forThreads) || style.meaning;

/**
 * The words that name the lane at the start of a step's text, with their space; perhaps none.
 * @param {import("./model.js").Step} step
 */
function subject({ lane, text }) {
  if (text.startsWith(`${lane.name} `)) return `${lane.name} `;
  return /^(task \d+|the scheduler) /.exec(text)?.[0] ?? "";
}

/**
 * A step's text without its subject: "waits to read socket 5".
 * @param {import("./model.js").Step} step
 */
export function predicate(step) {
  const listens = step.lane.accepts && !step.client && / socket \d+$/.test(step.text);
  return step.text.slice(subject(step).length) + (listens ? " (new clients)" : "");
}

/**
 * " (client A)", unless the step's text names the client already, or there is none.
 * @param {import("./model.js").Step} step
 */
export const forWhom = ({ lane, text, client }) =>
  client && !lane.isClient && !text.includes(`(client ${client})`) ? ` (client ${client})` : "";

/**
 * What a lane is at from one of its steps to the next. A task says what it computes; all that is
 * known of a thread after a system call is that it runs.
 * @type {(trace: Trace, step: import("./model.js").Step) => import("./model.js").Step}
 */
export const activity = (trace, step) =>
  trace.view === "threads" && step.category === "note" ? { ...step, text: "runs" } : step;

/** @param {import("./model.js").Step} step */
export function sentence(step) {
  return subject(step) ? `${subject(step).trimEnd()}${forWhom(step)} ${predicate(step)}` : step.text;
}

/**
 * The spans that have the loop's thread, outermost first. One may start another inside its turn.
 * @type {(trace: Trace, step: number) => number[]}
 */
export const onThread = (trace, step) =>
  trace.openSpans(step).filter((span) => ["running", "blocked"].includes(trace.steps[span].category));

/**
 * What a step means, in a sentence or two.
 * @type {(trace: Trace, step: number) => string}
 */
export function meaning(trace, step) {
  const { lane, category, text } = trace.steps[step];
  const before = trace.steps[trace.spanAt(lane, step - 1) ?? -1];
  if (category === "ready" && before?.category === "waiting") {
    const wait = predicate(before).replace(/^waits /, "");
    return `Its wait ${wait} is over, so it moves to the back of the ready queue.`;
  }
  if (category === "spins" && Number(/(\d+) times?$/.exec(text)?.[1]) < 100) {
    return "The loop was woken, found nothing to run, and polls again. A few such turns are harmless.";
  }
  if (category === "running" && trace.view === "tasks") {
    const outer = onThread(trace, step).filter((span) => span !== step).at(-1);
    if (outer !== undefined) {
      return `It runs inside the turn of ${trace.steps[outer].lane.name}, as a function runs inside `
        + "its caller. That turn goes on once this one pauses or ends.";
    }
  }
  return meaningOf(trace, styleOf(category));
}

/**
 * How long a step holds, in words; nothing for an instant outside any span.
 * @type {(trace: Trace, step: number, isLive?: boolean) => string}
 */
export function duration(trace, step, isLive) {
  const { lane, category } = trace.steps[step];
  const span = trace.spanAt(lane, step);
  if (span === undefined) return "";
  const end = Math.min(span === step ? Infinity : (lane.next(step) ?? Infinity), trace.steps[span].end);
  const state = span === step ? (styleOf(category).label ?? "lasts") : "goes on";
  if (end >= trace.length) return `${state} ${isLive ? "now" : "until the trace ends"}`;
  return `${state} for ${formatDuration(trace.times[end] - trace.times[step])}`;
}

/** In microseconds. A client that is held up for less has only waited its turn. */
const noticeableDelay = 2000;
const names = new Intl.ListFormat("en-GB");

/**
 * The client whose request a thread has read last and not answered. A loop may poll once more
 * between reading a request and working on it.
 * @type {(trace: Trace, lane: import("./model.js").Lane, requests: number[], step: number) => string}
 */
function lastReadBy(trace, lane, requests, step) {
  const reads = requests.flatMap((request) => {
    const attention = trace.served.get(trace.steps[request].client) ?? [];
    const latest = attention[countUpTo(attention, step) - 1];
    const isRead = latest > request && trace.steps[latest].text.includes(" reads ");
    return isRead && trace.steps[latest].lane === lane ? [latest] : [];
  });
  return trace.steps[Math.max(...reads)]?.client ?? "";
}

/**
 * Says who waits behind whom, if a thread is stuck with one client and others get no attention.
 * @type {(trace: Trace, step: number) => string}
 */
export function wall(trace, step) {
  const requests = trace.openSpans(step).filter((span) => trace.steps[span].category === "asking");
  for (const span of onThread(trace, step).slice(trace.view === "tasks" ? -1 : 0)) {
    const { lane } = trace.steps[span];
    const since = lane.latest(step) ?? span;
    const until = lane.next(step) ?? trace.length;
    const { category, text } = trace.steps[since];
    const client = trace.steps[since].client || lastReadBy(trace, lane, requests, step);

    const behind = requests.flatMap((request) => {
      const other = trace.steps[request].client;
      const attention = trace.served.get(other) ?? [];
      const isIgnored = countUpTo(attention, until - 1) === countUpTo(attention, request);
      const delay = (trace.times[until] ?? Infinity) - trace.times[Math.max(since, request)];
      return other !== client && isIgnored && delay >= noticeableDelay ? [other] : [];
    });
    if (!client || behind.length === 0) continue;

    let cause = `is busy with ${client}'s request`;
    if (category === "blocked") {
      cause = text.includes(" in write ")
        ? `is blocked writing to ${client}, who does not read`
        : `is blocked reading from ${client}, who has nothing to say`;
    }
    const who = behind.length > 4 ? `${behind.length} clients` : names.format(behind);
    return `${who} ${behind.length > 1 ? "wait" : "waits"} behind ${client}: the thread ${cause}.`;
  }
  return "";
}
