import assert from "node:assert/strict";
import test from "node:test";

import { conventional } from "./plugin.js";
import { sample } from "./redfirst-oracle.js";

/** @param {string[]} messages */
function passes(...messages) {
  const commits = messages.map((message) => ({ id: "1", message, parents: ["0"] }));
  const evidence = sample({ documents: { git: { commits } } });
  return conventional.check(evidence, { types: ["fix"], maxLength: 20 }).passed;
}

test("each subject must follow the convention", () => {
  assert.equal(passes("fix: one\n\nAny body at all, however long.", "fix(a)!: two"), true);
  assert.equal(passes("fix: one", "feat: two"), false);
  assert.equal(passes("fix: rather more than twenty"), false);
});

test("no commit is no pass", () => {
  assert.equal(passes(), false);
});
