// Sets up the theme's search, which looks for `__search` as it starts. offline.py writes the data.
const scope = /** @type {any} */ (window);

// Indexing takes a second or more on each page, so it waits until a reader turns to the search box.
const wanted = new Promise((resolve) => {
  document.querySelector(".md-search")?.addEventListener("focusin", resolve);
});

scope.__search = {
  index: wanted.then(() => scope.searchIndex),
  worker: URL.createObjectURL(new Blob([scope.searchWorker])),
  // A query is only words. The search engine would take Loop::tick for a field and its value.
  transform: (/** @type {string} */ query) => query.replace(/\W+/g, " ").trim(),
};
