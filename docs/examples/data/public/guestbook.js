// The guestbook's page: it posts the form, and shows notes as the server announces them.
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const list = /** @type {HTMLUListElement} */ (document.querySelector("ul"));
const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const alertLine = /** @type {HTMLParagraphElement} */ (document.querySelector("[role=alert]"));
const statusLine = /** @type {HTMLParagraphElement} */ (document.querySelector("[role=status]"));

/** @typedef {{id: number, text: string}} Note */
/** @type {Map<number, Note>} By id, because a note may come both live and in the list. */
const notes = new Map();

/** @param {Note[]} arrivals */
function show(arrivals) {
  for (const note of arrivals) notes.set(note.id, note);
  const newestFirst = [...notes.values()].sort((a, b) => b.id - a.id);
  list.replaceChildren(...newestFirst.map((note) => {
    const item = document.createElement("li");
    item.textContent = note.text; // Never innerHTML: what a guest types must stay text.
    return item;
  }));
}

/**
 * The server's answer. Any failure throws an Error that says why.
 * @type {(options?: RequestInit) => Promise<any>}
 */
async function askServer(options) {
  const response = await fetch("/notes", options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const live = new EventSource("/live");
let loop = "";

// The list is fetched once the stream is open, so that no note can fall between the two.
async function catchUp() {
  if (live.readyState !== EventSource.OPEN) return; // It catches up when it opens again.
  try {
    show(await askServer());
    statusLine.textContent = `Live, from loop ${loop}.`;
  } catch {
    statusLine.textContent = "The notes cannot be read just now. Trying again.";
    setTimeout(catchUp, 2000);
  }
}

live.addEventListener("loop", (event) => {
  loop = event.data;
  catchUp();
});
live.addEventListener("missed", catchUp);
live.addEventListener("note", (event) => show([JSON.parse(event.data)]));
live.addEventListener("error", () => {
  statusLine.textContent = "The server is away.";
});

// A double click or a retry sends the same token, and so the server saves the note once.
const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join();
let token = newToken();
input.addEventListener("input", () => (token = newToken()));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const sent = { text: input.value, token };
  try {
    show([await askServer({ method: "POST", body: new URLSearchParams(sent) })]);
    alertLine.textContent = "";
    if (token === sent.token) form.reset(); // Otherwise the next note is being typed.
  } catch (error) {
    alertLine.textContent = `Not added: ${/** @type {Error} */ (error).message}`;
  }
});
