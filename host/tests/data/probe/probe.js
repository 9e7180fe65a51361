// Oracles that report what JavaScript sees of the clock, of randomness and of earlier calls.

import { oracle } from "./redfirst-oracle.js";

let calls = 0;

export const reach = oracle({
  summary: "Reports what it could reach.",
  check() {
    calls += 1;
    const seen = { calls, time: Date.now(), random: Math.random(), id: crypto.randomUUID() };
    return { passed: true, message: JSON.stringify(seen) };
  },
});

export const crash = oracle({
  summary: "Throws.",
  check() {
    throw new RangeError("a bug");
  },
});
