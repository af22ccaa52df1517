// Draws the page's diagrams at their natural size. book.css fits them to the window.
const drawer = /** @type {any} */ (window).mermaid;

drawer.initialize({
  startOnLoad: false,
  theme: "neutral",
  flowchart: { useMaxWidth: false },
  sequence: { useMaxWidth: false, mirrorActors: false },
});
drawer.run({ querySelector: ".diagram" });
