// What each state looks like, and what to say about a step.
import { formatDuration } from "./words.js";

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

/**
 * Some steps mean more than their category says. The first pattern that fits the text counts.
 * @type {[RegExp, string][]}
 */
const particularMeanings = [
  [/ sets a timer of 0 ms$/, "Timers run after the tasks' turns and before the poll. So this one is "
    + "due once the tasks have done all that they can."],
  [/ sets a timer /, "The loop notes the deadline, and no poll will sleep past it. Nothing waits yet."],
  [/ fires a timer /, "Its deadline has passed, so the loop calls its callback. No socket had to be ready."],
  [/^task .* waits [\d.]+ ms$/, "A timer will wake it. Until then it costs no CPU, and the thread serves others."],
  [/ waits for a promise$/, "Whoever settles that promise will wake it. Until then the thread serves others."],
  [/ resolves a promise$/, "The promise now has its value. What waits for it is called later, by the loop."],
  [/ rejects a promise$/, "The promise now has an error, which is thrown in whoever awaits it."],
  [/^the scheduler writes /, "The task only added to a buffer. One system call now sends all that gathered there."],
  [/ to a worker$/, "The job goes into the pool's queue, and the task gets a promise of its result."],
  [/^worker \d+ is added$/, "It is a thread beside the loop's, and takes its jobs from the pool's queue."],
  [/ waits for a job$/, "Its job is over. The outcome reaches the loop's thread through the mailbox."],
  [/ asks some work to stop$/, "A cancellation only asks. It travels on to what that work waits for: "
    + "a task, a timer, or a job's stop token."],
  [/ sees its stop token/, "Nothing can stop a thread from outside, so the job looks for itself. "
    + "It throws Cancelled, which now travels back."],
  [/ has been cancelled$/, "Cancelled was thrown from its wait and has unwound its stack, running each destructor."],
  [/^task \d+ fails: /, "An exception ends this task, and closes its connection. The others go on."],
  [/ and stops reading$/, "Its replies will pile up in the kernel's buffers, until those are full and "
    + "the server can write no more."],
  [/ resets its connection$/, "Nobody is left to take a reply. What the server still computes for it is wasted."],
];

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
 * The stages' promises have no names. But the file that settles one tells what it stands for.
 * @param {import("./model.js").Step} step
 */
function whichPromise({ place }) {
  const calls = place?.calls ?? [];
  const settler = calls.findIndex(({ name }) => name.startsWith("Deferred::")) - 1;
  switch (calls[settler]?.file.split("/").pop()) {
    case "database.hpp": return "the promise of a sleep";
    case "promise.hpp": return "the promise that then() returned";
    case "await.hpp": return `the promise that ${calls[settler - 1]?.name}() returned`;
    case "thread_pool.hpp": return "the promise of a worker's job";
    default: return "a promise";
  }
}

/**
 * Whether the step is stage 10's helper at work. No other code in a main.cpp cancels anything.
 * After a tail call, the helper's own frame is missing.
 * @param {import("./model.js").Step} step
 */
const isHelpersRequest = ({ text, place }) =>
  text.endsWith(" asks some work to stop") && place?.kind === "fiber"
  && place.calls.slice(0, -1).every(({ file }) => file.endsWith("/main.cpp"));

/**
 * A step's text without its subject: "waits to read socket 5".
 * @param {import("./model.js").Step} step
 */
export function predicate(step) {
  const listens = step.lane.accepts && !step.client && / socket \d+$/.test(step.text);
  if (isHelpersRequest(step)) return "finds the reset, and asks the job to stop";
  const words = step.text.slice(subject(step).length).replace(/(?<=^(resolves|rejects) )a promise$/, () => whichPromise(step));
  return words + (listens ? " (new clients)" : "");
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
  const { lane, category, text, client, isGuess } = trace.steps[step];
  if (isHelpersRequest(trace.steps[step])) {
    return "This helper looks at the connection every 50 ms, while the client's own task waits for the worker.";
  }
  const particular = particularMeanings.find(([pattern]) => pattern.test(text));
  if (particular) return particular[1];
  if (isGuess) {
    return `It computes, most likely for ${client}, whose request was read last and has no answer yet. `
      + "System calls do not say.";
  }
  const before = trace.steps[trace.spanAt(lane, step - 1) ?? -1];
  if (category === "ready" && before?.category === "waiting") {
    const wait = predicate(before).replace(/^waits /, "").replace(/^\d/, "of $&");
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
 * @type {(trace: Trace, step: number, isGrowing?: boolean) => string}
 */
export function duration(trace, step, isGrowing) {
  const { lane, category } = trace.steps[step];
  const span = trace.spanAt(lane, step);
  if (span === undefined) return "";
  const end = Math.min(span === step ? Infinity : (lane.next(step) ?? Infinity), trace.steps[span].end);
  const state = span === step ? (styleOf(category).label ?? "lasts") : "goes on";
  if (end >= trace.length) return `${state} ${isGrowing ? "now" : "until the trace ends"}`;
  return `${state} for ${formatDuration(trace.times[end] - trace.times[step])}`;
}
