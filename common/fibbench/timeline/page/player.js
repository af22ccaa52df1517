// Keeps the current step, and moves it on at a pace that people can follow.
import { Lanes } from "./lanes.js";
import { beginsLesson } from "./lessons.js";
import { showBoxes, showHeading, showLog, showStep, showTime } from "./panels.js";
import { showSource } from "./source.js";
import { clamp, countUpTo, element } from "./words.js";

/** @typedef {import("./model.js").Trace} Trace */
/** @typedef {import("./model.js").Lane} Lane */

/** Live play leaves out what is more steps than this behind the present. */
const tolerableBacklog = 40;
/** For how many steps' time play rests where a lesson begins. */
const lessonSteps = 9;

export class Player {
  /**
   * @param {Trace} trace
   * @param {boolean} isLive Whether the trace comes from a server.
   */
  constructor(trace, isLive) {
    this.trace = trace;
    this.isLive = isLive;
    /** Whether that server still runs. */
    this.isGrowing = isLive;
    this.slider = /** @type {HTMLInputElement} */ (element("slider"));
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.lanes = new Lanes(trace, element("lanes"), canvas, isLive);
    this.step = 0;
    /** The lane that the reader has asked about, at this step. @type {Lane | undefined} */
    this.chosen = undefined;
    /** The timer that runs while it plays; otherwise 0. */
    this.timer = 0;
  }

  get last() {
    return this.trace.length - 1;
  }

  /** The lane to mark. */
  get lane() {
    return this.chosen ?? this.trace.steps[this.step].lane;
  }

  /**
   * Shows a trace that has grown, or that replaces the one before. The moment shown stays.
   * @param {Trace} trace
   */
  update(trace) {
    if (trace !== this.trace) {
      this.step = Math.max(0, countUpTo(trace.times, this.trace.times[this.step] ?? 0) - 1);
      this.chosen = undefined;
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
    showStep(this.trace, this.step);
    this.tellTime();
    showBoxes(this.trace, this.step, this.lane);
    showSource(this.trace, this.step, this.chosen);
    showLog(this.trace, this.step);
    this.draw();
  }

  /** Updates what changes as time passes, even if nothing happens. */
  tellTime() {
    if (this.trace.length > 0) showTime(this.trace, this.step, this.isGrowing);
  }

  draw() {
    if (this.trace.length > 0) this.lanes.draw(this.step, this.lane);
  }

  /** @param {number} step */
  show(step) {
    if (this.trace.length === 0) return;
    this.step = clamp(step, 0, this.last);
    this.chosen = undefined;
    this.lanes.reveal(this.step);
    this.redraw();
  }

  /**
   * Stays at this step, and shows where a lane is then.
   * @param {Lane | undefined} lane
   */
  choose(lane) {
    if (!lane) return;
    this.pause();
    this.chosen = lane;
    this.redraw();
    element("source").scrollIntoView({ block: "nearest" });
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
    let due = Infinity; // How many steps' time has passed at this one.
    const advance = () => {
      const now = performance.now();
      due += (Math.min(now - before, 250) / 1000) * Number(speed.value); // A hidden tab stands still.
      before = now;
      if (this.step < this.last && due >= 1) {
        const rest = beginsLesson(this.trace, this.step) ? lessonSteps : 1;
        if (due < rest) return;
        // Time spent at the end of a live trace is not made up for.
        const stride = clamp(Math.floor(due), 1, Math.ceil(Number(speed.value) / 30));
        this.show(Math.max(this.step + stride, this.isLive ? this.catchUp() : 0));
        due = 0;
      }
      if (this.step >= this.last && !this.isLive) this.pause();
    };
    element("play").textContent = "Pause";
    this.timer = window.setInterval(advance, 30);
    advance();
  }

  /**
   * The earliest step that live play still has to show. A lesson is never left out, unless it is
   * far behind. Otherwise what a client has just done matters more than what came before.
   */
  catchUp() {
    const first = Math.max(this.step + 1, this.last - tolerableBacklog);
    const backlog = Array.from({ length: this.last + 1 - first }, (_, offset) => first + offset);
    const acts = backlog.filter((step) => this.trace.isClientsAct(step));
    return backlog.find((step) => beginsLesson(this.trace, step)) ?? acts.at(-1) ?? first;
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
