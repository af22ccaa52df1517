// Starts the page, and ties the mouse and the keyboard to the current step and the view.
import { Lanes } from "./lanes.js";
import { Trace, clamp } from "./model.js";
import { describeStep, element, showHeading, showStep } from "./panels.js";

class Player {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.slider = /** @type {HTMLInputElement} */ (element("slider"));
    this.slider.max = String(trace.length - 1);
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    this.lanes = new Lanes(trace, element("lanes"), canvas);
    this.step = 0;
    /** The animation frame that is due while it plays; otherwise 0. */
    this.frame = 0;
  }

  draw() {
    this.lanes.draw(this.step);
  }

  /** @param {number} step */
  show(step) {
    this.step = clamp(step, 0, this.trace.length - 1);
    this.slider.value = String(this.step);
    showStep(this.trace, this.step);
    this.lanes.reveal(this.step);
    this.draw();
  }

  /** @param {number} step */
  goTo(step) {
    this.pause();
    this.show(step);
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    element("play").textContent = "Play";
  }

  play() {
    const last = this.trace.length - 1;
    if (this.step === last) this.show(0);
    const speed = /** @type {HTMLSelectElement} */ (element("speed"));
    let before = performance.now();
    let due = 1;
    const advance = () => {
      const now = performance.now();
      due += (Math.min(now - before, 250) / 1000) * Number(speed.value); // A hidden tab stands still.
      before = now;
      if (due >= 1) this.show(this.step + Math.floor(due));
      due %= 1;
      if (this.step === last) this.pause();
      else this.frame = requestAnimationFrame(advance);
    };
    element("play").textContent = "Pause";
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
    this.lanes.reveal(this.step);
    this.lanes.zoom(factor, this.lanes.places[this.step]);
    this.draw();
  }
}

/** @param {Player} player */
function bindButtonsAndKeys(player) {
  /** @type {(event: MouseEvent | KeyboardEvent) => number} */
  const stride = (event) => (event.shiftKey ? 10 : 1);

  /** @type {[button: string, keys: string[], (event: MouseEvent | KeyboardEvent) => void][]} */
  const actions = [
    ["first", ["Home"], () => player.goTo(0)],
    ["back", ["ArrowLeft"], (event) => player.goTo(player.step - stride(event))],
    ["play", [" "], () => (player.frame ? player.pause() : player.play())],
    ["next", ["ArrowRight"], (event) => player.goTo(player.step + stride(event))],
    ["skip", ["s", "S"], () => player.goTo(player.trace.nextInstant(player.step))],
    ["last", ["End"], () => player.goTo(Infinity)],
    ["by-step", [], () => player.setAxis("step")],
    ["by-time", [], () => player.setAxis("time")],
    ["", ["t", "T"], () => player.setAxis(player.lanes.axis === "step" ? "time" : "step")],
    ["zoom-in", ["+", "="], () => player.zoom(2)],
    ["zoom-out", ["-"], () => player.zoom(1 / 2)],
    ["fit", ["0"], () => player.zoom(1 / Number.MAX_SAFE_INTEGER)],
  ];

  for (const [id, , action] of actions.filter(([id]) => id)) {
    element(id).addEventListener("click", (event) => {
      action(event);
      if (event.detail > 0) element(id).blur(); // Or Space would press it again, and not play.
    });
  }
  document.addEventListener("keydown", (event) => {
    const action = actions.find(([, keys]) => keys.includes(event.key))?.[2];
    const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
    if (!action || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
  player.slider.addEventListener("input", () => player.goTo(player.slider.valueAsNumber));
  element("log").addEventListener("click", (event) => {
    const { step } = /** @type {HTMLElement} */ (event.target).dataset;
    if (step) player.goTo(Number(step));
  });
}

/** @param {Player} player */
function bindLanes(player) {
  const { lanes } = player;
  const { canvas, scroller } = lanes;
  /** @type {{x: number, moved: boolean} | undefined} */
  let drag;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.offsetX, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    canvas.title = describeStep(player.trace, lanes.stepAt(event.offsetX, event.offsetY));
    if (!drag || (!drag.moved && Math.abs(event.offsetX - drag.x) < 4)) return;
    lanes.pan(drag.x - event.offsetX);
    drag = { x: event.offsetX, moved: true };
    player.draw();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) player.goTo(lanes.stepAt(event.offsetX, event.offsetY));
  });
  canvas.addEventListener("lostpointercapture", () => (drag = undefined));
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey) lanes.zoom(2 ** (-event.deltaY / 200), lanes.placeOf(event.offsetX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) lanes.pan(event.deltaX);
    else return;
    event.preventDefault();
    player.draw();
  });
  scroller.addEventListener("scroll", () => player.draw());
  new ResizeObserver(() => player.draw()).observe(scroller);
}

function start() {
  const trace = new Trace(JSON.parse(element("data").textContent ?? ""));
  showHeading(trace);
  if (trace.length === 0) {
    element("sentence").textContent = "The trace has no events.";
    return;
  }
  const player = new Player(trace);
  bindButtonsAndKeys(player);
  bindLanes(player);
  player.setAxis("step");
}

start();
