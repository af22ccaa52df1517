// Says in words where everything is at one step.
import { activity, duration, forWhom, meaning, meaningOf, onThread, predicate } from "./explain.js";
import { sentence, styleOf, styles } from "./explain.js";
import { lesson } from "./lessons.js";
import { create, element, fillAround, formatCount, formatDuration } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */
/** @typedef {[id: string, heading: string, categories: string[], whenEmpty: string]} Box */

/** @type {Record<import("./model.js").View, Box[]>} */
const boxes = {
  tasks: [
    ["ready", "Ready queue, front first", ["ready"], "empty"],
    ["thread", "On the thread", ["running", "blocked", "polling", "spins"], "the scheduler, between turns"],
    ["workers", "On other threads", ["working"], "nothing"],
    ["waiting", "Waiting area", ["waiting"], "empty"],
  ],
  threads: [
    ["thread", "Running", ["running"], "no thread"],
    ["blocked", "Blocked on one socket", ["blocked"], "no thread"],
    ["waiting", "Polling or idle", ["polling", "waiting"], "no thread"],
  ],
  clients: [["asking", "Awaiting a reply", ["asking"], "nobody"]],
};

const mostCards = 12;
/** In seconds. Playing the steps of one request takes less. */
const noticeableLag = 3;

/** @type {(node: HTMLElement, style: import("./explain.js").Style) => HTMLElement} */
function paint(node, { fill, ink }) {
  Object.assign(node.style, { background: fill, color: ink });
  return node;
}

/**
 * Fills in what is the same at every step.
 * @param {Trace} trace
 */
export function showHeading(trace) {
  document.title = element("title").textContent = `Timeline of ${trace.title}`;
  element("notices").replaceChildren(...trace.notices.map((notice) => create("p", "", notice)));
  const used = [...styles].filter(([category, { label }]) => label && trace.categories.has(category));
  element("legend").replaceChildren(...used.map(([, style]) =>
    Object.assign(paint(create("li", "", style.label ?? ""), style), { title: meaningOf(trace, style) })));
}

/**
 * Each box gets as many cards as there is room for, so that the lanes below stay where they are.
 * @type {(trace: Trace, step: number, current: import("./model.js").Lane) => void}
 */
export function showBoxes(trace, step, current) {
  const open = trace.openSpans(step);
  const nested = trace.view === "tasks" ? onThread(trace, step) : [];

  /** @param {number} span */
  function card(span) {
    const { lane, category } = trace.steps[span];
    const latest = category === "running" ? (lane.latest(step) ?? span) : span;
    const doing = latest === step ? trace.steps[step] : activity(trace, trace.steps[latest]);
    const inner = nested.includes(span) ? nested[nested.indexOf(span) + 1] : undefined;
    let words = category === "ready" ? forWhom(doing) : `${forWhom(doing)} ${predicate(doing)}`;
    if (inner !== undefined) words = `${forWhom({ ...doing, text: "" })} has called ${trace.steps[inner].lane.name}`;
    const button = paint(create("button", "", create("b", "", lane.name), words), styleOf(category));
    button.dataset.row = String(lane.row);
    const node = create("li", "", button);
    if (nested.indexOf(span) > 0) node.className = "nested";
    if (lane === current) node.ariaCurrent = "true";
    return node;
  }

  /** @type {(box: Box, most: number) => HTMLElement} */
  function section([id, heading, categories, whenEmpty], most) {
    const spans = open.filter((span) => categories.includes(trace.steps[span].category));
    const shown = spans.filter((span, index) => index < most || trace.steps[span].lane === current);
    const list = Object.assign(create("ol", "", ...shown.map(card)), { id });
    const hidden = spans.length - shown.length;
    if (hidden > 0) list.append(create("li", "aside", `and ${formatCount(hidden)} more`));
    if (spans.length === 0) list.append(create("li", "aside", whenEmpty));
    return create("section", "", create("h2", "", heading), list);
  }

  const used = boxes[trace.view].filter(([id]) => id !== "workers" || trace.categories.has("working"));
  const columns = [used.slice(0, -1), used.slice(-1)].filter((column) => column.length > 0);
  const main = element("present");
  const room = parseFloat(getComputedStyle(main).minHeight) || Infinity;
  element("boxes").replaceChildren();
  for (const column of columns) {
    const node = element("boxes").appendChild(create("div", ""));
    node.style.gridColumn = columns.length === 1 ? "1 / -1" : "";
    let most = mostCards;
    do node.replaceChildren(...column.map((box) => section(box, most)));
    while (main.offsetHeight > room + 1 && --most > 0);
  }
}

/** @type {(trace: Trace, step: number) => void} */
export function showLog(trace, step) {
  fillAround(element("log"), trace.length, step, (number) => {
    const line = create("li", "", sentence(trace.steps[number]).replace("(client ", "("));
    line.dataset.step = String(number);
    line.style.borderColor = styleOf(trace.steps[number].category).fill;
    if (number === step) line.ariaCurrent = "step";
    return line;
  });
}

/**
 * The step's text, with how long it holds.
 * @type {(trace: Trace, step: number) => string}
 */
export function describeStep(trace, step) {
  return [sentence(trace.steps[step]), duration(trace, step)].filter(Boolean).join("; ");
}

/** @type {(trace: Trace, step: number) => void} */
export function showStep(trace, step) {
  element("position").textContent =
    `step ${formatCount(step + 1)} of ${formatCount(trace.length)}, at ` +
    formatDuration(trace.times[step]);
  element("sentence").textContent = sentence(trace.steps[step]);
  element("meaning").textContent = meaning(trace, step);
}

/**
 * Sets an element's text only if it differs, or a screen reader would say it again.
 * @type {(id: string, text: string) => void}
 */
function change(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/**
 * Says how long the step holds, what that teaches, and how far behind the server it is.
 * @type {(trace: Trace, step: number, isGrowing: boolean) => void}
 */
export function showTime(trace, step, isGrowing) {
  change("duration", duration(trace, step, isGrowing));
  change("wall", lesson(trace, step));
  const seconds = Math.floor((trace.complete - trace.timeOf(step + 1)) / 1e6);
  change("behind", isGrowing && seconds >= noticeableLag ? `The page is ${formatCount(seconds)} s behind. Now skips ahead.` : "");
}
