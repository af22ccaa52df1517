// Keeps the current step, and moves it on at a pace that people can follow.
import { Lanes } from "./lanes.js";
import { showHeading, showLog, showStep } from "./panels.js";
import { showSource } from "./source.js";
import { clamp, countUpTo, element } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */

/** With more steps than this to go, live play hurries. */
const tolerableBacklog = 40;

export class Player {
  /**
   * @param {Trace} trace
   * @param {boolean} isLive Whether the trace grows.
   */
  constructor(trace, isLive) {
    this.trace = trace;
    this.isLive = isLive;
    this.slider = /** @type {HTMLInputElement} */ (element("slider"));
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.lanes = new Lanes(trace, element("lanes"), canvas, isLive);
    this.step = 0;
    /** The timer that runs while it plays; otherwise 0. */
    this.timer = 0;
  }

  get last() {
    return this.trace.length - 1;
  }

  /**
   * Shows a trace that has grown, or that replaces the one before. The moment shown stays.
   * @param {Trace} trace
   */
  update(trace) {
    if (trace !== this.trace) {
      this.step = Math.max(0, countUpTo(trace.times, this.trace.times[this.step] ?? 0) - 1);
    }
    this.trace = this.lanes.trace = trace;
    this.slider.max = String(this.last);
    showHeading(trace);
    this.lanes.measure();
    this.redraw();
  }

  /** Lays everything out anew, and leaves the lanes where they are. */
  redraw() {
    if (this.trace.length === 0) {
      element("sentence").textContent = this.isLive ? "Connect a client." : "The trace has no events.";
      return;
    }
    this.slider.value = String(this.step);
    showStep(this.trace, this.step, this.isLive);
    // The boxes grow to hold their cards, and then stay so: the lanes should not jump about.
    const now = element("now");
    now.style.minHeight = `${now.offsetHeight}px`;
    showSource(this.trace, this.step);
    showLog(this.trace, this.step);
    this.draw();
  }

  draw() {
    if (this.trace.length > 0) this.lanes.draw(this.step);
  }

  /** @param {number} step */
  show(step) {
    if (this.trace.length === 0) return;
    this.step = clamp(step, 0, this.last);
    this.lanes.reveal(this.step);
    this.redraw();
  }

  /** @param {number} step */
  goTo(step) {
    this.pause();
    this.show(step);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = 0;
    element("play").textContent = "Play";
  }

  play() {
    this.pause();
    if (this.step === this.last && !this.isLive) this.show(0);
    const speed = /** @type {HTMLSelectElement} */ (element("speed"));
    let before = performance.now();
    let due = 1;
    const advance = () => {
      const now = performance.now();
      const backlog = this.last - this.step;
      const pace = Math.max(Number(speed.value), this.isLive ? backlog - tolerableBacklog : 0);
      due += (Math.min(now - before, 250) / 1000) * pace; // A hidden tab stands still.
      before = now;
      if (backlog <= 0) {
        due = Math.min(due, 1); // So that the next event shows at once.
      } else if (due >= 1) {
        this.show(this.step + Math.floor(due));
        due %= 1;
      }
      if (this.step >= this.last && !this.isLive) this.pause();
    };
    element("play").textContent = "Pause";
    this.timer = window.setInterval(advance, 30);
    advance();
  }

  /** @param {import("./lanes.js").Axis} axis */
  setAxis(axis) {
    this.lanes.setAxis(axis);
    element("by-step").ariaPressed = String(axis === "step");
    element("by-time").ariaPressed = String(axis === "time");
    this.show(this.step);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.lanes.zoom(factor, this.lanes.focus(this.step));
    this.draw();
  }

  /**
   * Goes back to where the reader was before a reload, and returns whether there was such a place.
   * @param {string} recording Tells this one from others that the address has shown.
   */
  resume(recording) {
    const key = `${location.pathname} ${recording}`;
    try {
      addEventListener("pagehide", () => {
        const isFollowing = this.isLive && this.timer !== 0;
        sessionStorage.setItem(key, JSON.stringify(isFollowing ? null : [this.step, this.lanes.axis]));
      });
      const [step, axis] = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? [];
      this.step = clamp(step ?? 0, 0, Math.max(0, this.last));
      this.setAxis(axis ?? "step");
      return step !== undefined;
    } catch {
      this.setAxis("step"); // The browser allows this page no storage.
      return false;
    }
  }
}
