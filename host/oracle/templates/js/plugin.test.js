import assert from "node:assert/strict";
import test from "node:test";

import { maxWords } from "./plugin.js";
import { sample } from "./redfirst-oracle.js";

test("the limit itself passes and one more fails", () => {
  const evidence = sample({ replies: ["one two three"] });
  assert.equal(maxWords.check(evidence, { limit: 3 }).passed, true);
  assert.equal(maxWords.check(evidence, { limit: 2 }).passed, false);
});
