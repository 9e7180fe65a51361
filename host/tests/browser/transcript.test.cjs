// The calls and processes of the real Claude Code and Codex.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, colour, inBothSchemes } = require("./kit.cjs");

for (const agent of ["claude", "codex"]) {
  atEveryWidth(`${agent}'s commands read as typed, and a failure inside a pipeline stands out`, `real.html#${agent}:1`, async (page) => {
    const trial = page.locator("article:visible");
    assert.match(await trial.innerText(), /^cat > notes.md <<'END'\nIt says "hi".\nEND$/m);
    const line = (/** @type {RegExp} */ hasText) => trial.locator(".processes span", { hasText });
    assert.notEqual(await colour(line(/exit 1 .* sh test.sh/)), await colour(line(/exit 0 .* tail -1/)));
    const starts = await line(/ls .*-d/).evaluate((element) => {
      const range = new Range();
      range.selectNodeContents(element);
      const boxes = [...range.getClientRects()];
      return boxes.filter((it) => it.top > boxes[0].top).map((it) => it.left - boxes[0].left);
    });
    assert.ok(starts.length > 0 && starts.every((it) => it > 100), `a wrapped line starts at ${starts}`);
  });
}

atEveryWidth("a sub-agent's calls are set in", "real.html#claude:1", async (page) => {
  const left = async (/** @type {string} */ hasText) => (await page.locator("article:visible .said", { hasText }).boundingBox())?.x ?? NaN;
  assert.ok((await left("cat test.sh")) > (await left("Look around")));
});

inBothSchemes("real.html#claude:1");
