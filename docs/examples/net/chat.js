// The chat page's side of the WebSocket.
const lines = /** @type {HTMLOListElement} */ (document.querySelector("ol"));
const controls = /** @type {HTMLFieldSetElement} */ (document.querySelector("fieldset"));
const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));

/** @param {string} text */
function show(text) {
  const line = document.createElement("li");
  line.textContent = text; // Never innerHTML: what a guest types must stay text.
  lines.append(line);
  if (lines.childElementCount > 1000) lines.firstElementChild?.remove();
  lines.scrollTop = lines.scrollHeight;
}

const socket = new WebSocket(`${location.origin.replace("http", "ws")}/room`);
socket.addEventListener("open", () => {
  controls.disabled = false;
  input.focus();
});
socket.addEventListener("message", (event) => show(event.data));
socket.addEventListener("close", () => {
  controls.disabled = true;
  show("The connection is closed. Reload to join again.");
});

// With `maxlength`, the browser would cut a pasted text short without a word.
input.addEventListener("input", () => {
  input.setCustomValidity(input.value.length > 1000 ? "A message has at most 1,000 characters." : "");
});

input.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (socket.readyState !== WebSocket.OPEN) return; // It is closing, and would drop the message.
  socket.send(input.value);
  input.value = "";
});
