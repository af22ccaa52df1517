// Draws the lanes, and keeps the view: which axis, and which part of it. Only the rows and pixels
// in sight are painted, so the size of a trace matters little.
import { clamp, countUpTo, formatCount, formatDuration, styles } from "./model.js";

/** @typedef {"step" | "time"} Axis */

const rulerHeight = 26;
const font = "13px system-ui, sans-serif";
const rightMargin = 14;
const mostStepsAtFirst = 130;
const paintOrder = [...styles.keys()];

export class Lanes {
  /**
   * @param {import("./model.js").Trace} trace
   * @param {HTMLElement} scroller
   * @param {HTMLCanvasElement} canvas
   */
  constructor(trace, scroller, canvas) {
    this.trace = trace;
    this.scroller = scroller;
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.rowHeight = trace.lanes.length > 12 ? 24 : 34;
    this.pen.font = font;
    const longest = trace.lanes.reduce((most, { name }) => (name.length > most.length ? name : most), "");
    this.namesWidth = clamp(this.pen.measureText(longest).width + 24, 130, 260);
    const content = /** @type {HTMLElement} */ (canvas.parentElement);
    content.style.height = `${rulerHeight + trace.lanes.length * this.rowHeight}px`;

    // Where each step lies on each axis, with one more element for the end. A trace does not say
    // when its open spans ended, so they get a short tail.
    const { times } = trace.data;
    this.axes = {
      step: Float64Array.from({ length: trace.length + 1 }, (_, step) => step),
      time: Float64Array.from([...times, times[trace.length - 1] * 1.03 + 1]),
    };
    /** @type {Axis} */
    this.axis = "step";
    this.start = 0;
    this.extent = Math.min(trace.length, mostStepsAtFirst);
    this.width = scroller.clientWidth;
  }

  get places() {
    return this.axes[this.axis];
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
    const whole = this.places[this.trace.length];
    this.extent = Math.min(whole, Math.max(extent, 8));
    this.start = clamp(start, 0, whole - this.extent);
  }

  fit() {
    this.setView(0, Infinity);
  }

  /** @param {Axis} axis */
  setAxis(axis) {
    this.axis = axis;
    this.setView(0, axis === "step" ? mostStepsAtFirst : Infinity);
  }

  /**
   * Zooms in by `factor`, keeping `place` where it is.
   * @type {(factor: number, place: number) => void}
   */
  zoom(factor, place) {
    const fraction = (place - this.start) / this.extent;
    this.setView(this.start, this.extent / factor);
    this.setView(place - fraction * this.extent, this.extent);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.setView(this.start + pixels / this.pixelsPerUnit, this.extent);
  }

  /**
   * Moves the view, if need be, so that the step is in sight.
   * @param {number} step
   */
  reveal(step) {
    const place = this.places[step];
    if (place < this.start || place >= this.start + this.extent) {
      this.setView(place - this.extent / 3, this.extent);
    }
    const top = this.trace.rows[step] * this.rowHeight;
    const least = top + this.rowHeight + rulerHeight - this.scroller.clientHeight;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, top);
  }

  /**
   * The step that a point of the canvas stands for: on a lane, what that lane last did.
   * @type {(x: number, y: number) => number}
   */
  stepAt(x, y) {
    const slack = this.axis === "time" ? 3 : 0; // A brief span is drawn wider than it is.
    const step = countUpTo(this.places, this.placeOf(Math.max(x, this.namesWidth) + slack)) - 1;
    const row = Math.floor((y - rulerHeight + this.scroller.scrollTop) / this.rowHeight);
    const onLane = y >= rulerHeight && row < this.trace.lanes.length;
    const latest = onLane ? this.trace.latestStep(row, step) : undefined;
    return clamp(latest ?? step, 0, this.trace.length - 1);
  }

  /** @param {number} current The step to mark. */
  draw(current) {
    const { canvas, pen, scroller, rowHeight, trace } = this;
    const height = scroller.clientHeight;
    this.width = scroller.clientWidth;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = font;
    pen.textBaseline = "middle";

    for (let row = Math.floor(scroller.scrollTop / rowHeight); row < trace.lanes.length; ++row) {
      const top = rulerHeight + row * rowHeight - scroller.scrollTop;
      if (top > height) break;
      this.drawLane(row, top, row === trace.rows[current]);
    }
    this.drawCursor(current, height);
    this.drawRuler();
  }

  /** @type {(row: number, top: number, isCurrent: boolean) => void} */
  drawLane(row, top, isCurrent) {
    const lane = this.trace.lanes[row];
    const background = isCurrent ? "#eef0f5" : "white";
    this.box(background, 0, top, this.width, this.rowHeight);
    this.drawSpans(lane.spans, top + 4, this.rowHeight - 8);
    this.drawSteps(row, top + this.rowHeight / 2);
    this.box(background, 0, top, this.namesWidth - 4, this.rowHeight);
    this.label("#1c2330", lane.name, 10, top + this.rowHeight / 2, this.namesWidth - 16);
  }

  /** @type {(spans: number[], top: number, height: number) => void} */
  drawSpans(spans, top, height) {
    const { trace, places } = this;
    /** @type {Map<string, {left: number, right: number, span: number}[]>} */
    const layers = new Map();
    for (const span of spans) {
      const left = Math.max(0, this.xOf(places[span]));
      const right = Math.min(this.width, this.xOf(places[trace.data.ends[span]]));
      if (left > this.width) break;
      if (right < this.namesWidth) continue;
      const layer = layers.get(trace.category(span)) ?? [];
      if (layer.length === 0) layers.set(trace.category(span), layer);
      // Many spans may share a pixel, and one of each category is enough.
      if (right - (layer.at(-1)?.right ?? 0) >= 1) layer.push({ left, right, span });
    }
    const ordered = [...layers].sort(([a], [b]) => paintOrder.indexOf(a) - paintOrder.indexOf(b));
    for (const { left, right, span } of ordered.flatMap(([, layer]) => layer)) {
      this.box(trace.style(span).fill, left, top, Math.max(2, right - left - 1), height);
    }
  }

  /**
   * Marks the instants, and writes what happens where there is room.
   * @type {(row: number, middle: number) => void}
   */
  drawSteps(row, middle) {
    const { trace, places, pen } = this;
    const { steps } = trace.lanes[row];
    const indent = this.axis === "step" ? Math.min(8, this.pixelsPerUnit / 2) : 0;
    let lastMark = -Infinity;
    for (const [index, step] of steps.entries()) {
      const left = this.xOf(places[step]);
      if (left > this.width) break;
      let right = Math.min(this.width, this.xOf(places[steps[index + 1] ?? trace.length]));
      if (right < this.namesWidth) continue;

      const isInstant = trace.data.ends[step] === 0;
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
      if (right - x < 28) continue;
      const span = trace.spanAt(row, step);
      if (span !== undefined) right = Math.min(right, this.xOf(places[trace.data.ends[span]]));
      const ink = span === undefined ? "#535e70" : trace.style(span).ink;
      const text = trace.category(step) === "ready" ? "ready" : trace.predicate(step);
      this.label(ink, text, x, middle, right - x - 3);
    }
  }

  drawRuler() {
    this.box("white", 0, 0, this.width, rulerHeight);
    this.box("#d9dde5", 0, rulerHeight - 1, this.width, 1);
    const byStep = this.axis === "step";
    const least = Math.max(1, 100 / this.pixelsPerUnit);
    const power = 10 ** Math.floor(Math.log10(least));
    const gap = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const shift = byStep ? 1 : 0; // People count steps from 1.
    const first = Math.ceil((this.start + shift) / gap) * gap;
    for (let tick = first; tick <= this.start + this.extent; tick += gap) {
      const x = this.xOf(tick - shift);
      const text = byStep ? formatCount(tick) : `${tick / 1000} ms`;
      this.box("#9aa3b2", x, 6, 1, rulerHeight - 6);
      this.label("#535e70", text, x + 4, rulerHeight / 2, this.width - x - 4);
    }
    const heading = byStep ? "step" : `${formatDuration(this.extent)} in view`;
    this.label("#535e70", heading, 10, rulerHeight / 2, this.namesWidth - 16);
  }

  /**
   * Fades what is yet to come, and frames the step.
   * @type {(step: number, height: number) => void}
   */
  drawCursor(step, height) {
    const x = this.xOf(this.places[this.axis === "step" ? step + 1 : step]);
    this.box("#ffffff55", Math.max(x, this.namesWidth), rulerHeight, this.width, height);
    if (x < this.namesWidth) return;
    this.box("#1c2330", x - 0.5, 0, 1, height);
    const left = Math.max(this.namesWidth, this.xOf(this.places[step]));
    const top = rulerHeight + this.trace.rows[step] * this.rowHeight - this.scroller.scrollTop;
    this.pen.lineWidth = 2;
    this.pen.strokeStyle = "#1c2330";
    this.pen.strokeRect(left - 1, top + 2, x - left + 1, this.rowHeight - 4);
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
    const words = text.slice(0, 200).split(" ");
    for (let count = words.length; count > 0; --count) {
      const shown = words.slice(0, count).join(" ") + (count < words.length ? "…" : "");
      if (this.pen.measureText(shown).width > room) continue;
      this.pen.fillStyle = colour;
      this.pen.fillText(shown, x, y);
      return;
    }
  }
}
