// Makes an offline page of a live run. It needs nothing of the server, which may have stopped.

/** This page as it came, before any script has filled it in. */
const blankPage = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));

/** @param {import("./model.js").Batch[]} batches */
export function savePage(batches) {
  const data = /** @type {HTMLElement} */ (blankPage.querySelector("#data"));
  // Without a less-than sign, no text in it can end its script element.
  data.textContent = JSON.stringify(batches).replaceAll("<", "\\u003c");
  const file = new Blob(["<!doctype html>\n", blankPage.outerHTML], { type: "text/html" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "timeline.html" });
  link.click();
  URL.revokeObjectURL(link.href);
}
