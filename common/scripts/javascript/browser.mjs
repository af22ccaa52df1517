// Starts headless Chromium for a test, and looks for faults of layout in it.
import { existsSync } from "node:fs";
import path from "node:path";

/**
 * Ends the test as skipped.
 * @type {(needs: string) => never}
 */
export const skip = (needs) => {
  console.log(`Skipped: this needs ${needs}; run \`make deps-all\`.`);
  process.exit(77); // CTest's SKIP_RETURN_CODE for these tests.
};

/**
 * Launches the `chromium` on PATH. If that or playwright-core is absent, ends the test as skipped.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export async function launchBrowser() {
  const executablePath = (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.join(folder, "chromium"))
    .find(existsSync);
  if (!executablePath || !existsSync(new URL("node_modules/playwright-core", import.meta.url))) {
    skip("chromium and playwright-core");
  }
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A phone, a laptop and a projector. */
export const windows = [
  { width: 390, height: 720 },
  { width: 1280, height: 720 },
  { width: 1920, height: 1080 },
];

/**
 * Runs in the page. Returns the text of each box whose content reaches beyond it, to be cut off or
 * printed over its neighbour.
 * @param {string} [scrolling] Selects the boxes that are meant to scroll.
 */
export function findClippedText(scrolling = ":not(*)") {
  const skipped = `:is(${scrolling}), :is(${scrolling}) *, svg *, select, select *, input, head *`;
  return [...document.querySelectorAll(`*:not(${skipped})`)]
    .filter((box) => {
      const isTooHigh = box !== document.documentElement && box.scrollHeight > box.clientHeight + 2;
      return box.clientWidth > 0 && (box.scrollWidth > box.clientWidth + 1 || isTooHigh);
    })
    .map((box) => `${box.tagName}#${box.id}: ${box.textContent?.trim().slice(0, 60)}`);
}
