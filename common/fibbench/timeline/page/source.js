// Shows the line at which a step's task runs or is paused, and the calls that led there.
import { countUpTo, create, element, fillAround } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */
/** @typedef {import("./model.js").Call} Call */

const holders = {
  thread: "The thread's stack:",
  turn: "The thread's stack, from the loop's tick on:",
  fiber: "Its fiber's own stack, of plain calls:",
  generators: "No stack of its own, but a chain of generator frames:",
};

/**
 * What the task is doing at the place that is shown.
 * @type {(trace: Trace, step: number, origin: number) => string}
 */
function whatHappensThere(trace, step, origin) {
  const { lane, category, text } = trace.steps[origin];
  const state = trace.steps[lane.latest(step) ?? origin].category;
  if (category === "added") return "was added here";
  if (text.includes(" is spawned")) return "was spawned here";
  if (state === "ends") return "was last here";
  if (category === "blocked") return state === "blocked" ? "is blocked here" : "goes on from here";
  if (category === "polling") return state === "polling" ? "polls here" : "was last here";
  if (category === "working") return state === "working" ? "computes here" : "was last here";
  if (category === "note") return state === "note" ? "runs here" : "was last here";
  return state === "running" ? "goes on from here" : "is paused here";
}

/**
 * A line that only reports to the trace is not the one to look at. It comes just before the call
 * that it tells of; and of a spawn, its caller says more.
 * @type {(trace: Trace, step: import("./model.js").Step) => Call[]}
 */
function callsOf(trace, { place, category }) {
  const calls = [...(place?.calls ?? [])];
  while (calls.length > 1 && calls[calls.length - 1].file.endsWith("/narration.cpp")) calls.pop();
  const last = calls[calls.length - 1];
  const [text = "", ...following] = trace.files.get(last.file)?.lines.slice(last.line - 1, last.line + 3) ?? [];
  if (!/^\s*(if \(.*\) )?trace::/.test(text)) return calls;
  if (category === "ready") return calls.length > 1 ? calls.slice(0, -1) : calls;
  const call = following.findIndex((other) => /\(|^\s*}/.test(other));
  if (!following[call]?.includes("(")) return calls;
  return [...calls.slice(0, -1), { ...last, line: last.line + 1 + call }];
}

/** @type {(trace: Trace, call: Call) => void} */
function showLines(trace, { file, line }) {
  const { lines = [], edited = false } = trace.files.get(file) ?? {};
  element("file").textContent = `${file}:${line}${edited ? ", edited since it was built" : ""}`;
  fillAround(element("code"), lines.length, Math.min(line, lines.length) - 1, (index) => {
    const text = lines[index].trimStart();
    const code = create("code", "", text);
    code.style.paddingLeft = `${lines[index].length - text.length + 4}ch`; // Wrapped lines hang.
    const item = create("li", text.startsWith("//") ? "comment" : "", create("span", "", String(index + 1)), code);
    if (index + 1 === line) item.ariaCurrent = "location";
    return item;
  });
}

/**
 * The step whose place tells where a lane is at `step`, or why there is none. A client is where
 * the server last dealt with it.
 * @type {(trace: Trace, step: number, lane: import("./model.js").Lane) => number | string}
 */
function originOf(trace, step, lane) {
  let latest = lane.latest(step);
  if (latest === undefined) return `${lane.name} is not there yet.`;
  if (lane.isClient) {
    const attention = trace.served.get(trace.steps[latest].client) ?? [];
    latest = attention[countUpTo(attention, step) - 1];
    if (latest === undefined) return `The server has not accepted ${lane.name} yet.`;
  }
  const { origin, lane: owner } = trace.steps[latest];
  return origin !== undefined && trace.steps[origin].lane === owner ? origin : `${owner.name} has not said where it is.`;
}

/** @type {(trace: Trace, step: number, chosen?: import("./model.js").Lane) => void} */
export function showSource(trace, step, chosen) {
  const origin = chosen ? originOf(trace, step, chosen)
    : (trace.steps[step].origin ?? "The server has not said where it is yet.");
  element("source").hidden = trace.files.size === 0;
  if (typeof origin === "string") {
    for (const id of ["file", "calls", "code"]) element(id).replaceChildren();
    element("where").textContent = origin;
    return;
  }

  const there = trace.steps[origin];
  const kind = there.place?.kind ?? "thread";
  const action = whatHappensThere(trace, step, origin);
  element("where").textContent = `${there.lane.id === 0 ? "the " : ""}${there.lane.label} ${action}`;

  const calls = callsOf(trace, there);
  const buttons = calls.map((call) => {
    const button = create("button", "", call.name);
    button.title = `${call.file}:${call.line}`;
    button.addEventListener("click", () => choose(call));
    return button;
  });
  /** @param {Call} call */
  function choose(call) {
    buttons.forEach((button, index) => (button.ariaPressed = String(calls[index] === call)));
    showLines(trace, call);
  }
  const holder = action.startsWith("was ") ? "Called from:" : holders[kind];
  element("calls").replaceChildren(create("span", "", holder), create("div", kind, ...buttons));
  choose(calls[calls.length - 1]);
}
