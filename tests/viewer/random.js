// Seeded random numbers for property tests.

/** Returns a function that draws an integer in [low, high), from a linear congruential generator. */
export function seededIntegers(seed) {
  let state = seed;
  return (low, high) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return low + Math.floor((state / 2 ** 32) * (high - low));
  };
}
