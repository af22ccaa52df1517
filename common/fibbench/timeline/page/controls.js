// Starts the page, and ties the mouse and the keyboard to the current step and the view.
import { followServer } from "./live.js";
import { Trace } from "./model.js";
import { describeStep } from "./panels.js";
import { Player } from "./player.js";
import { element } from "./words.js";

/** @param {Player} player */
function bindButtonsAndKeys(player) {
  /** @type {(event: MouseEvent | KeyboardEvent) => number} */
  const stride = (event) => (event.shiftKey ? 10 : 1);

  /** @type {[button: string, keys: string[], (event: MouseEvent | KeyboardEvent) => void][]} */
  const actions = [
    ["first", ["Home"], () => player.goTo(0)],
    ["back", ["ArrowLeft"], (event) => player.goTo(player.step - stride(event))],
    ["play", [" "], () => (player.timer ? player.pause() : player.play())],
    ["next", ["ArrowRight"], (event) => player.goTo(player.step + stride(event))],
    ["skip", ["s", "S"], () => player.goTo(player.trace.nextInstant(player.step))],
    ["last", ["End"], () => {
      player.goTo(Infinity);
      if (player.isLive) player.play();
    }],
    ["by-step", [], () => player.setAxis("step")],
    ["by-time", [], () => player.setAxis("time")],
    ["", ["t", "T"], () => player.setAxis(player.lanes.axis === "step" ? "time" : "step")],
    ["zoom-in", ["+", "="], () => player.zoom(2)],
    ["zoom-out", ["-"], () => player.zoom(1 / 2)],
    ["fit", ["0"], () => player.zoom(1 / Number.MAX_SAFE_INTEGER)],
  ];

  for (const [id, , action] of actions.filter(([id]) => id)) {
    element(id).addEventListener("click", action);
  }
  document.addEventListener("click", ({ target, detail }) => {
    // If a clicked button kept the focus, Space would press it again, and not play.
    if (detail > 0 && target instanceof HTMLButtonElement) target.blur();
  });
  document.addEventListener("keydown", (event) => {
    const action = actions.find(([, keys]) => keys.includes(event.key))?.[2];
    const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
    if (!action || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
  player.slider.addEventListener("input", () => player.goTo(player.slider.valueAsNumber));
  element("boxes").addEventListener("click", ({ target, detail }) => {
    const row = /** @type {HTMLElement} */ (target).closest("button")?.dataset.row;
    player.choose(player.trace.lanes[Number(row)]);
    // The cards have been made anew, and a keyboard should stay on this one.
    if (detail === 0) element("boxes").querySelector(/** @type {"button"} */ ("[aria-current] button"))?.focus();
  });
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
    if (player.trace.length === 0) return;
    canvas.title = event.offsetX < lanes.namesWidth ? "Click to see where it is at this step"
      : describeStep(player.trace, lanes.stepAt(event.offsetX, event.offsetY));
    if (!drag || (!drag.moved && Math.abs(event.offsetX - drag.x) < 4)) return;
    lanes.pan(drag.x - event.offsetX);
    drag = { x: event.offsetX, moved: true };
    player.draw();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!drag || drag.moved) return;
    if (event.offsetX < lanes.namesWidth) player.choose(lanes.laneAt(event.offsetY));
    else player.goTo(lanes.stepAt(event.offsetX, event.offsetY));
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
  const refit = () => {
    lanes.measure();
    player.redraw();
  };
  new ResizeObserver(refit).observe(scroller);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refit);
}

function start() {
  /** @type {import("./model.js").Batch[] | null} */
  const batches = JSON.parse(element("data").textContent ?? "");
  const player = new Player(new Trace(), batches === null);
  bindButtonsAndKeys(player);
  bindLanes(player);
  addEventListener("resize", () => player.update(player.trace));
  if (batches === null) return void followServer(player);

  for (const batch of batches) player.trace.append(batch);
  player.update(player.trace);
  player.resume(`${player.trace.length} ${player.trace.times.at(-1)}`);
}

start();
