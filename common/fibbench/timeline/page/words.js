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
 * Fills a list with item `index` of `count`, and as many of its neighbours as fit whole.
 * @type {(list: HTMLElement, count: number, index: number, item: (index: number) => HTMLElement) => void}
 */
export function fillAround(list, count, index, item) {
  let room = list.clientHeight;
  const most = Math.floor(room / parseFloat(getComputedStyle(list).lineHeight)); // If none wraps.
  const start = clamp(index - Math.ceil(most / 2), 0, count - most);
  const items = Array.from({ length: Math.min(count, most) }, (_, offset) => item(start + offset));
  list.replaceChildren(...items);

  const heights = items.map((node) => node.getBoundingClientRect().height);
  room -= heights.reduce((sum, height) => sum + height, 0);
  for (let [first, last] = [0, items.length - 1]; room < 0 && first < last; ) {
    const farthest = index - start - first > last - (index - start) ? first++ : last--;
    items[farthest].remove();
    room += heights[farthest];
  }
}
