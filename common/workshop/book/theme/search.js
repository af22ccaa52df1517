// Sets up the theme's search before it starts, with the data that offline.py has written.
const scope = /** @type {any} */ (window);

// The theme starts its one worker from a file, which a page on disk may not do.
scope.Worker = class extends Worker {
  constructor() {
    super(URL.createObjectURL(new Blob([scope.searchWorker])));
  }
};

// Indexing takes a second or more on each page, so it waits until a reader turns to the search box.
const wanted = new Promise((resolve) => {
  document.querySelector(".md-search")?.addEventListener("focusin", resolve);
});

// Version 8 of the theme looks for this. Version 9 finds `__index` by itself.
scope.__search = {
  index: wanted.then(() => scope.__index),
  // A query is only words. The search engine would take Loop::tick for a field and its value.
  transform: (/** @type {string} */ query) => query.replace(/\W+/g, " ").trim(),
};
