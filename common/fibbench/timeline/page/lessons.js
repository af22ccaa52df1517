// Finds the moments that teach: who waits behind whom, and who is held back by a full buffer.
import { onThread } from "./explain.js";
import { countUpTo } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */

/** In microseconds. A client that is held up for less has only waited its turn. */
const noticeableDelay = 2000;
/** In microseconds. A write that finds no room for this long has met a client that does not read. */
const noticeableStall = 100_000;
const names = new Intl.ListFormat("en-GB");

/**
 * Says who waits behind whom, if a thread is stuck with one client and others get no attention.
 * @type {(trace: Trace, step: number) => string}
 */
function wall(trace, step) {
  const requests = trace.openSpans(step).filter((span) => trace.steps[span].category === "asking");
  for (const span of onThread(trace, step).slice(trace.view === "tasks" ? -1 : 0)) {
    const { lane } = trace.steps[span];
    const since = lane.latest(step) ?? span;
    const until = lane.next(step) ?? trace.length;
    const { category, text, client } = trace.steps[since];

    const behind = requests.flatMap((request) => {
      const other = trace.steps[request].client;
      const attention = trace.served.get(other) ?? [];
      const isIgnored = countUpTo(attention, until - 1) === countUpTo(attention, request);
      const delay = trace.timeOf(until) - trace.times[Math.max(since, request)];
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

/**
 * Says whose replies have filled the buffers, if the kernel keeps a write waiting.
 * @type {(trace: Trace, step: number) => string}
 */
function backpressure(trace, step) {
  const scheduler = trace.lanes.find(({ id }) => id === 0);
  for (const span of trace.openSpans(step)) {
    const { lane, category, text, client, end } = trace.steps[span];
    if (!client || !/ (waits to|blocks in) write /.test(text)) continue;
    // Until the next poll, a task that waits is held up by the other tasks and not by the kernel.
    const asksKernel = category === "blocked" ? span : scheduler?.spans[countUpTo(scheduler.spans, span)];
    if (trace.timeOf(end) - trace.timeOf(asksKernel) < noticeableStall) continue;
    const effect = category === "blocked" ? "The whole thread is blocked" : `Only ${lane.name} waits`;
    return `Backpressure: ${client} does not read, and the buffers are full. ${effect}, `
      + `and ${client}'s requests stay unread.`;
  }
  return "";
}

/**
 * What this moment teaches, if anything.
 * @type {(trace: Trace, step: number) => string}
 */
export const lesson = (trace, step) => wall(trace, step) || backpressure(trace, step);

/** @type {(trace: Trace, step: number) => boolean} */
export const beginsLesson = (trace, step) =>
  ![step > 0 ? lesson(trace, step - 1) : "", ""].includes(lesson(trace, step));
