// Prints the seconds that Node needs, once warm, to build and settle a chain of `then` steps.

/**
 * @param {number} length
 * @returns {Promise<void>}
 */
async function runChain(length) {
  let chain = Promise.resolve(0);
  for (let step = 0; step < length; step++) chain = chain.then((count) => count + 1);
  if ((await chain) !== length) throw new Error("the chain lost a step");
}

const length = Number(process.argv[2]);
const rounds = Math.ceil(2_000_000 / length);
for (let round = 0; round < rounds; round++) await runChain(length);
const start = performance.now();
for (let round = 0; round < rounds; round++) await runChain(length);
console.log((performance.now() - start) / 1000 / rounds);
