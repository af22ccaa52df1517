// Says in words where everything is at one step. Text from a trace only ever becomes text nodes.
import { clamp, formatCount, formatDuration, styles } from "./model.js";

/** @typedef {import("./model.js").Trace} Trace */

const mostCards = 50;
const logLength = 11;

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, text: string, style?: import("./model.js").Style) => HTMLElement} */
function create(tag, text, style) {
  const node = document.createElement(tag);
  node.textContent = text;
  if (style) Object.assign(node.style, { background: style.fill, color: style.ink });
  return node;
}

/** @param {string} text */
const aside = (text) => Object.assign(create("li", text), { className: "aside" });

/**
 * Fills in what is the same at every step.
 * @param {Trace} trace
 */
export function showHeading(trace) {
  const { title, notices, categories, strings } = trace.data;
  document.title = element("title").textContent = `Timeline of ${title}`;
  element("notices").append(...notices.map((notice) => create("p", notice)));
  const used = new Set([...new Set(categories)].map((number) => strings[number]));
  element("beside").hidden = !used.has("working");
  for (const [category, style] of styles) {
    if (!style.label || !used.has(category)) continue;
    const item = Object.assign(create("li", style.label, style), { title: style.meaning });
    element("legend").append(item);
  }
}

/** @type {(trace: Trace, step: number) => void} */
function showPlaces(trace, step) {
  const open = trace.openSpans(step);

  /** @param {number} span */
  function card(span) {
    const row = trace.rows[span];
    const doing = trace.category(span) === "running" ? trace.latestStep(row, step) : span;
    const node = create("li", "", trace.style(span));
    node.append(create("b", trace.laneName(span)));
    if (trace.category(span) !== "ready") node.append(" ", trace.predicate(doing ?? span));
    if (row === trace.rows[step]) node.ariaCurrent = "true";
    return node;
  }

  /** @type {(id: string, categories: string[], whenEmpty: string) => void} */
  function fill(id, categories, whenEmpty) {
    const spans = open.filter((span) => categories.includes(trace.category(span)));
    const items = spans.slice(0, mostCards).map(card);
    if (spans.length > 4) items.unshift(aside(`${formatCount(spans.length)} in all`));
    element(id).replaceChildren(...(items.length > 0 ? items : [aside(whenEmpty)]));
  }

  fill("ready", ["ready"], "empty");
  fill("thread", ["running", "blocked", "polling", "spins"], "the scheduler, between turns");
  fill("workers", ["working"], "nothing");
  fill("waiting", ["waiting"], "empty");
}

/** @type {(trace: Trace, step: number) => void} */
function showLog(trace, step) {
  const first = clamp(step - logLength + 4, 0, trace.length - logLength);
  const lines = [];
  for (let other = first; other < Math.min(trace.length, first + logLength); ++other) {
    const line = create("li", trace.text(other));
    line.dataset.step = String(other);
    line.style.borderColor = trace.style(other).fill;
    if (other === step) line.ariaCurrent = "step";
    lines.push(line);
  }
  element("log").replaceChildren(...lines);
}

/**
 * The step's text, with how long it holds.
 * @type {(trace: Trace, step: number) => string}
 */
export function describeStep(trace, step) {
  const duration = trace.duration(step);
  return duration ? `${trace.text(step)} (${duration})` : trace.text(step);
}

/** @type {(trace: Trace, step: number) => void} */
export function showStep(trace, step) {
  element("position").textContent =
    `step ${formatCount(step + 1)} of ${formatCount(trace.length)}, at ` +
    formatDuration(trace.data.times[step]);
  element("sentence").textContent = trace.text(step);
  element("duration").textContent = trace.duration(step);
  element("meaning").textContent = trace.meaning(step);
  showPlaces(trace, step);
  showLog(trace, step);
}
