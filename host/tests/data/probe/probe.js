// Oracles that report what JavaScript sees of the clock, of randomness and of earlier calls.

import { oracle, setDocument } from "./redfirst-oracle.js";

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

export const neverRan = oracle({
  summary: "No program had this argument.",
  args: { word: { type: "string" } },
  /** @param {{word: string}} args */
  check(evidence, args) {
    const found = evidence.processes().filter((process) => process.args.includes(args.word));
    return { passed: found.length === 0, message: `${found.length} had it`, lasting: true };
  },
  damage: (_, { word }) => [setDocument("processes", [{ args: [word] }])],
});
