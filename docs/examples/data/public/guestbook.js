// The guestbook's page: it posts the form, and shows notes as the server announces them.
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const list = /** @type {HTMLUListElement} */ (document.querySelector("ul"));
const statusLine = /** @type {HTMLParagraphElement} */ (document.querySelector("p"));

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

async function catchUp() {
  show(await (await fetch("/notes")).json());
}

// The list is fetched once the stream is open, so that no note can fall between the two.
const live = new EventSource("/live");
live.addEventListener("open", catchUp);
live.addEventListener("missed", catchUp);
live.addEventListener("note", (event) => show([JSON.parse(event.data)]));
live.addEventListener("loop", (event) => {
  statusLine.textContent = `Live, from loop ${event.data}.`;
});
live.addEventListener("error", () => {
  statusLine.textContent = "The server is away.";
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await fetch("/notes", { method: "POST", body: new FormData(form) });
  if (response.ok) form.reset();
  else statusLine.textContent = await response.text();
});
