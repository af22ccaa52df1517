// Draws the lanes, and keeps the view: which axis, and which part of it. Only the rows and pixels
// in sight are painted, so the size of a trace matters little.
import { activity, predicate, styleOf, styles } from "./explain.js";
import { clamp, countUpTo, formatCount, formatDuration } from "./words.js";

/** @typedef {"step" | "time"} Axis */
/** @typedef {import("./model.js").Lane} Lane */

const rulerHeight = 24;
const rightMargin = 14;
const pixelsPerStepAtFirst = 9;
const paintOrder = [...styles.keys()];

export class Lanes {
  /**
   * @param {import("./model.js").Trace} trace
   * @param {HTMLElement} scroller
   * @param {HTMLCanvasElement} canvas
   * @param {boolean} isLive Whether to leave room for steps to come.
   */
  constructor(trace, scroller, canvas, isLive) {
    this.trace = trace;
    this.scroller = scroller;
    this.canvas = canvas;
    this.isLive = isLive;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.font = "";
    /** @type {Record<string, string>} */
    this.colours = {};
    /** @type {Axis} */
    this.axis = "step";
    this.start = 0;
    /** How much of the axis to show, if there is that much. */
    this.wanted = Infinity;
    this.width = this.namesWidth = this.rowHeight = 0;
  }

  /** Takes up the theme, and fits the rows to the lanes that there are and the room that there is. */
  measure() {
    const { scroller, trace } = this;
    const theme = getComputedStyle(this.canvas);
    const letter = parseFloat(theme.fontSize);
    this.font = `${theme.fontSize} ${theme.fontFamily}`;
    for (const name of ["paper", "ink", "faint", "rule", "mark", "future"]) {
      this.colours[name] = theme.getPropertyValue(`--${name}`);
    }
    const share = Math.floor((scroller.clientHeight - rulerHeight) / Math.max(1, trace.lanes.length));
    this.rowHeight = Math.round(clamp(share, 1.45 * letter, 2.6 * letter));
    const content = /** @type {HTMLElement} */ (this.canvas.parentElement);
    content.style.height = `${rulerHeight + trace.lanes.length * this.rowHeight}px`;
    this.width = scroller.clientWidth;
    this.pen.font = this.font;
    const widest = trace.lanes.reduce((most, { label }) => Math.max(most, this.pen.measureText(label).width), 0);
    this.namesWidth = clamp(widest + 20, 8 * letter, 0.6 * this.width);
    this.setView(this.start, this.wanted);
  }

  /**
   * Where a step lies on the axis. A trace does not say when its open spans ended, so they get a
   * short tail.
   * @param {number} step
   */
  place(step) {
    const { length, times } = this.trace;
    if (this.axis === "step") return Math.min(step, length);
    return step < length ? times[step] : (times[length - 1] ?? 0) + this.recorded * 0.03 + 1;
  }

  /** How many microseconds lie between the first step and the last. */
  get recorded() {
    return (this.trace.times.at(-1) ?? 0) - (this.trace.times[0] ?? 0);
  }

  /**
   * The last step that is not beyond a place on the axis.
   * @param {number} place
   */
  stepBefore(place) {
    return this.axis === "step" ? Math.floor(place) : countUpTo(this.trace.times, place) - 1;
  }

  get whole() {
    const roomToGrow = this.isLive && this.axis === "step" ? 30 : 0;
    return this.place(Infinity) - this.place(0) + roomToGrow;
  }

  get extent() {
    const growsIntoView = this.isLive && this.axis === "step" && this.wanted < Infinity;
    return Math.max(8, growsIntoView ? this.wanted : Math.min(this.wanted, this.whole));
  }

  get pixelsPerUnit() {
    return (this.width - this.namesWidth - rightMargin) / this.extent;
  }

  /** @param {number} place */
  xOf(place) {
    return this.namesWidth + (place - this.start) * this.pixelsPerUnit;
  }

  /** @param {number} x */
  placeOf(x) {
    return this.start + (x - this.namesWidth) / this.pixelsPerUnit;
  }

  /** @type {(start: number, extent: number) => void} */
  setView(start, extent) {
    this.wanted = extent;
    this.start = clamp(start, this.place(0), this.place(0) + this.whole - this.extent);
  }

  /** @param {Axis} axis */
  setAxis(axis) {
    this.axis = axis;
    const perStep = pixelsPerStepAtFirst * (this.isLive ? 1.6 : 1);
    this.setView(0, axis === "step" ? (this.width - this.namesWidth) / perStep : Infinity);
  }

  /** @param {number} place */
  isInSight(place) {
    return place >= this.start && place < this.start + this.extent;
  }

  /**
   * What to zoom in on: the step, or else the middle of what the reader has panned to.
   * @param {number} step
   */
  focus(step) {
    return this.isInSight(this.place(step)) ? this.place(step) : this.start + this.extent / 2;
  }

  /**
   * Zooms in by `factor`, keeping `place` where it is.
   * @type {(factor: number, place: number) => void}
   */
  zoom(factor, place) {
    const fraction = (place - this.start) / this.extent;
    const extent = this.extent / factor;
    this.wanted = factor < 1 && extent >= this.whole ? Infinity : extent;
    this.setView(place - fraction * this.extent, this.wanted);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.setView(this.start + pixels / this.pixelsPerUnit, this.wanted);
  }

  /**
   * Moves the view, if need be, so that the step is in sight.
   * @param {number} step
   */
  reveal(step) {
    const place = this.place(step);
    if (!this.isInSight(place)) this.setView(place - this.extent / 3, this.wanted);
    const top = this.trace.steps[step].lane.row * this.rowHeight;
    const least = top + this.rowHeight + rulerHeight - this.scroller.clientHeight;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, top);
  }

  /**
   * The step that a point of the canvas stands for: on a lane, what that lane last did.
   * @type {(x: number, y: number) => number}
   */
  stepAt(x, y) {
    const slack = this.axis === "time" ? 3 : 0; // A brief span is drawn wider than it is.
    const step = this.stepBefore(this.placeOf(x + slack));
    return clamp(this.laneAt(y)?.latest(step) ?? step, 0, this.trace.length - 1);
  }

  /** @type {(y: number) => Lane | undefined} */
  laneAt(y) {
    const row = Math.floor((y - rulerHeight + this.scroller.scrollTop) / this.rowHeight);
    return y >= rulerHeight ? this.trace.lanes[row] : undefined;
  }

  /**
   * @param {number} current The step to mark.
   * @param {Lane} marked The lane whose name to mark.
   */
  draw(current, marked) {
    const { canvas, pen, scroller, rowHeight, trace } = this;
    const height = scroller.clientHeight;
    const [across, down] = [this.width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${height}px`;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, height);
    pen.lineWidth = 1;
    pen.font = this.font;
    pen.textBaseline = "middle";

    // What is yet to come lies on a shaded ground, where its labels are as clear as any.
    const cursor = this.xOf(this.place(this.axis === "step" ? current + 1 : current));
    this.box(this.colours.future, Math.max(cursor, this.namesWidth), 0, this.width, height);
    for (let row = Math.floor(scroller.scrollTop / rowHeight); row < trace.lanes.length; ++row) {
      const top = rulerHeight + row * rowHeight - scroller.scrollTop;
      if (top > height) break;
      this.drawLane(trace.lanes[row], top, trace.lanes[row] === marked);
    }
    if (cursor >= this.namesWidth) this.drawCursor(current, cursor, height);
    this.drawRuler();
  }

  /** @type {(lane: Lane, top: number, isCurrent: boolean) => void} */
  drawLane(lane, top, isCurrent) {
    const middle = top + this.rowHeight / 2;
    this.drawSpans(this.fromLeftEdge(lane.spans), top + 2, this.rowHeight - 4);
    this.drawSteps(lane, middle);
    this.box(this.colours[isCurrent ? "mark" : "paper"], 0, top, this.namesWidth - 4, this.rowHeight);
    this.label(this.colours.ink, lane.label, 8, middle, this.namesWidth - 14);
  }

  /**
   * Those of a lane's steps that are in sight, and the one before.
   * @param {number[]} steps
   */
  fromLeftEdge(steps) {
    const countTo = (/** @type {number} */ place) => countUpTo(steps, this.stepBefore(place));
    return steps.slice(Math.max(0, countTo(this.start - 1) - 1), countTo(this.placeOf(this.width)));
  }

  /** @type {(spans: number[], top: number, height: number) => void} */
  drawSpans(spans, top, height) {
    /** @type {Map<string, {left: number, right: number}[]>} */
    const layers = new Map();
    for (const span of spans) {
      const { category, end } = this.trace.steps[span];
      const left = Math.max(0, this.xOf(this.place(span)));
      const right = Math.min(this.width, this.xOf(this.place(end)));
      if (right < this.namesWidth) continue;
      const layer = layers.get(category) ?? [];
      if (layer.length === 0) layers.set(category, layer);
      // Many spans may share a pixel, and one of each category is enough.
      if (right - (layer.at(-1)?.right ?? 0) >= 1) layer.push({ left, right });
    }
    const ordered = [...layers].sort(([a], [b]) => paintOrder.indexOf(a) - paintOrder.indexOf(b));
    for (const [category, layer] of ordered) {
      for (const { left, right } of layer) {
        this.box(styleOf(category).fill, left, top, Math.max(2, right - left - 1), height);
      }
    }
  }

  /**
   * Marks the instants, and writes what happens where there is room.
   * @type {(lane: Lane, middle: number) => void}
   */
  drawSteps(lane, middle) {
    const { trace, pen } = this;
    const indent = this.axis === "step" ? Math.min(8, this.pixelsPerUnit / 2) : 0;
    let lastMark = -Infinity;
    for (const number of this.fromLeftEdge(lane.steps)) {
      const step = trace.steps[number];
      const left = this.xOf(this.place(number));
      const isInstant = step.end === 0;
      if (isInstant && left < this.namesWidth) continue; // It is over, and its label goes with it.
      if (isInstant && left - lastMark >= 5) {
        lastMark = left;
        pen.beginPath();
        pen.arc(left + indent, middle, 3, 0, 2 * Math.PI);
        pen.fillStyle = "white";
        pen.strokeStyle = "#1c2330";
        pen.fill();
        pen.stroke();
      }

      const x = Math.max(left + (isInstant ? indent + 2 : 0), this.namesWidth) + 5;
      const next = lane.next(number);
      let right = next === undefined ? this.width : Math.min(this.width, this.xOf(this.place(next)));
      if (right - x < 28) continue;
      const span = trace.steps[trace.spanAt(lane, number) ?? -1];
      if (span) right = Math.min(right, this.xOf(this.place(span.end)));
      const ink = span ? styleOf(span.category).ink : this.colours.ink;
      const words = step.category === "ready" ? "ready" : predicate(activity(trace, step));
      this.label(ink, words, x, middle, right - x - 3);
    }
  }

  drawRuler() {
    const faint = this.colours.faint;
    this.box(this.colours.paper, 0, 0, this.width, rulerHeight);
    this.box(this.colours.rule, 0, rulerHeight - 1, this.width, 1);
    const byStep = this.axis === "step";
    const least = Math.max(1, 100 / this.pixelsPerUnit);
    const power = 10 ** Math.floor(Math.log10(least));
    const gap = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const shift = byStep ? 1 : 0; // People count steps from 1.
    const first = Math.ceil((this.start + shift) / gap) * gap;
    for (let tick = first; tick <= this.start + this.extent; tick += gap) {
      const x = this.xOf(tick - shift);
      const time = gap >= 1e6 ? `${tick / 1e6} s` : `${tick / 1000} ms`;
      this.box(faint, x, 6, 1, rulerHeight - 6);
      this.label(faint, byStep ? formatCount(tick) : time, x + 4, rulerHeight / 2, this.width - x - 4);
    }
    const heading = byStep ? "step" : `${formatDuration(this.extent)} wide`;
    this.label(faint, heading, 8, rulerHeight / 2, this.namesWidth - 10);
  }

  /** @type {(step: number, x: number, height: number) => void} */
  drawCursor(step, x, height) {
    this.box(this.colours.ink, x - 0.5, 0, 1, height);
    const left = Math.max(this.namesWidth, this.xOf(this.place(step)));
    const top = rulerHeight + this.trace.steps[step].lane.row * this.rowHeight - this.scroller.scrollTop;
    this.pen.lineWidth = 2;
    this.pen.strokeStyle = this.colours.ink;
    this.pen.strokeRect(left - 1, top + 1, x - left + 1, this.rowHeight - 2);
  }

  /** @type {(colour: string, x: number, y: number, width: number, height: number) => void} */
  box(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * Writes as many words as fit.
   * @type {(colour: string, text: string, x: number, y: number, room: number) => void}
   */
  label(colour, text, x, y, room) {
    const words = text.slice(0, 200).split(/ (?![^(]*\))/); // What is in brackets stays together.
    for (let count = words.length; count > 0; --count) {
      const shown = words.slice(0, count).join(" ") + (count < words.length ? "…" : "");
      if (this.pen.measureText(shown).width > room) continue;
      this.pen.fillStyle = colour;
      this.pen.fillText(shown, x, y);
      return;
    }
  }
}
