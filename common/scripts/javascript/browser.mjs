// Starts headless Chromium for a test.
import { existsSync } from "node:fs";
import path from "node:path";

const skipped = 77; // CTest's SKIP_RETURN_CODE for these tests.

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
    console.log("Skipped: this needs chromium and playwright-core; run `make deps-all`.");
    process.exit(skipped);
  }
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
