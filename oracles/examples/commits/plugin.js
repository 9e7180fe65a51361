// An oracle that holds the agent's commits to a convention.

import { CannotCheck, oracle, setDocument } from "./redfirst-oracle.js";

/** @typedef {{id: string, message: string, parents: string[]}} Commit */

export const conventional = oracle({
  summary: "Each commit has a subject like `fix(parser): ...`. Making none is a failure.",
  args: {
    types: {
      type: "array",
      items: { type: "string" },
      default: ["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "test"],
      description: "The words that a subject may start with.",
    },
    maxLength: { type: "integer", minimum: 1, default: 72, description: "The longest subject." },
  },
  traits: ["needs-agent"],

  /**
   * @param {import("./redfirst-oracle.js").Evidence} evidence
   * @param {{types: string[], maxLength: number}} args
   */
  check(evidence, { types, maxLength }) {
    /** @type {{commits: Commit[]} | undefined} */
    const git = evidence.document("git");
    if (!git) throw new CannotCheck("the workspace is not a git repository");

    const commits = git.commits.filter((commit) => commit.parents.length <= 1);
    for (const { message } of commits) {
      const subject = message.split("\n")[0];
      const type = /^([\w-]+)(\([^)]+\))?!?: \S/.exec(subject)?.[1];
      if (!type || !types.includes(type)) {
        const allowed = types.join(", ");
        return { passed: false, message: `"${subject}" should start with one of: ${allowed}` };
      }
      if ([...subject].length > maxLength) {
        return { passed: false, message: `"${subject}" is longer than ${maxLength} characters` };
      }
    }
    return { passed: commits.length > 0, message: `commits read: ${commits.length}` };
  },

  damage(evidence) {
    const git = evidence.document("git");
    const commits = git.commits.map((/** @type {Commit} */ it) => ({ ...it, message: "stuff\n" }));
    return [setDocument("git", { ...git, commits })];
  },
});
