// Usage: promise_chain.mjs SECONDS
// Prints how many `then` steps Node builds and settles in a second, once it is warm.

const steps = 1000;

/**
 * @param {number} seconds
 * @returns {Promise<number>}
 */
async function rateOver(seconds) {
  const start = performance.now();
  let done = 0;
  for (; performance.now() - start < seconds * 1000; done += steps) {
    let chain = Promise.resolve(0);
    for (let step = 0; step < steps; step++) chain = chain.then((count) => count + 1);
    if ((await chain) !== steps) throw new Error("the chain lost a step");
  }
  return (done * 1000) / (performance.now() - start);
}

await rateOver(0.1);
console.log("rate:", await rateOver(Number(process.argv[2])));
