// The oracles of this plugin. Each is named after its export.

import { oracle, setReply } from "./redfirst-oracle.js";

export const maxWords = oracle({
  summary: "The reply has at most this many words.",
  args: { limit: { type: "integer", minimum: 0, description: "The most words allowed." } },
  traits: ["reads-reply", "needs-agent"],

  /**
   * @param {import("./redfirst-oracle.js").Evidence} evidence
   * @param {{limit: number}} args
   */
  check(evidence, { limit }) {
    const words = evidence.reply().split(/\s+/).filter(Boolean).length;
    const message = `the reply has ${words} words, and the limit is ${limit}`;
    return { passed: words <= limit, message };
  },

  damage: (_, { limit }) => [setReply("word ".repeat(limit + 1))],
});
