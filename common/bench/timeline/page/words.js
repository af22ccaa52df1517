// Small helpers for numbers, words and elements. Text from a trace only ever becomes text nodes.

/**
 * How many elements of a sorted array are at most `value`.
 * @param {ArrayLike<number>} sorted
 * @param {number} value
 */
export function countUpTo(sorted, value) {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const counts = new Intl.NumberFormat("en");

/** @param {number} count */
export const formatCount = (count) => counts.format(count);

/** @param {number} microseconds */
export function formatDuration(microseconds) {
  if (microseconds < 999.5) return `${Number(microseconds.toPrecision(3))} µs`;
  if (microseconds < 999500) return `${(microseconds / 1e3).toPrecision(3)} ms`;
  return `${Number((microseconds / 1e6).toPrecision(3))} s`;
}

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, className: string, ...content: (string | Node)[]) => HTMLElement} */
export function create(tag, className, ...content) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...content);
  return node;
}

/**
 * Fills a list with the item at `index` and as many of its neighbours as fit whole.
 * @type {(list: HTMLElement, items: HTMLElement[], index: number) => void}
 */
export function fillAround(list, items, index) {
  list.replaceChildren(...items);
  const heights = items.map((item) => item.getBoundingClientRect().height);
  let room = list.clientHeight - heights[index];
  let [first, last] = [index, index];
  while (true) {
    const fitsBefore = heights[first - 1] <= room;
    const fitsAfter = heights[last + 1] <= room;
    if (fitsBefore && (!fitsAfter || index - first <= last - index + 1)) room -= heights[--first];
    else if (fitsAfter) room -= heights[++last];
    else break;
  }
  list.replaceChildren(...items.slice(first, last + 1));
}
