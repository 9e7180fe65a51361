// What a trial's panel says of its checks, its text and its diffs.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, inBothSchemes, row } = require("./kit.cjs");

/**
 * Runs in the page: where each of the words is drawn.
 * @param {Element} element
 * @param {string[]} words
 */
function places(element, words) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  /** @type {Text[]} */
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  return words.map((word) => {
    const text = texts.find((it) => it.data.includes(word)) ?? new Text();
    const range = new Range();
    range.setStart(text, text.data.indexOf(word));
    range.setEnd(text, text.data.indexOf(word) + word.length);
    const { x, y } = range.getBoundingClientRect();
    return { x, y };
  });
}

atEveryWidth("every lost sentence is named, and the words that changed are marked", "evidence.html", async (page) => {
  assert.match(await page.locator("main").innerText(), /lost 3 sentences$/m);
  await cell(page, "lossy", 1).click();
  for (const diff of [".check .diff", ".said .diff"].map((it) => page.locator(`article:visible ${it}`))) {
    assert.equal(await diff.locator(".removed").count(), 3);
    const marked = await diff.locator("mark").allInnerTexts();
    assert.deepEqual(marked, ["not", "Never", "not"]);
  }
});

atEveryWidth("the two sides of a diff are labelled, and each line has its sign", "evidence.html", async (page) => {
  await cell(page, "lossy", 1).click();
  const trial = page.locator("article:visible");
  assert.match(await trial.locator(".check .diff").innerText(), /− expected\s+\+ found/);
  assert.match(await trial.locator(".said .diff").innerText(), /− before\s+\+ after/);
  const signs = await trial.locator(".check :is(.removed, .added)")
    .evaluateAll((lines) => lines.map((line) => getComputedStyle(line, "::before").content[1]));
  assert.equal(signs.join(""), "−−−+++");
});

atEveryWidth("an errored trial lists the checks that were not made", "evidence.html", async (page) => {
  await cell(page, "broken", 1).click();
  const checks = await page.locator("article:visible .check").allInnerTexts();
  assert.deepEqual(checks.map((it) => it.replace(/\s+/g, " ").split(" scenarios/")[0]), [
    "not made contains",
    "not made the result (exists)",
  ]);
  await cell(page, "scripts", 1).click();
  assert.doesNotMatch(await page.locator("article:visible").innerText(), /not made/);
});

atEveryWidth("a trial that never ran has a cell that says so", "evidence.html", async (page) => {
  assert.equal(await row(page, "cut-short").locator(".grid a").count(), 3);
  await page.getByLabel("cut-short:3: not run").click();
  assert.match(await page.locator("article:visible").innerText(), /^NOT RUN cut-short:3\s+the run ended without/);
});

for (const place of [".agent pre", ".said .diff"]) {
  atEveryWidth(`right-to-left text runs leftward in ${place}`, "evidence.html", async (page) => {
    await cell(page, "scripts", 1).click();
    const [first, last, mark, latin] = await page.locator(`article:visible ${place}`).evaluate(places, ["שלום", "עולם", "!", "plain"]);
    assert.ok(first.x > last.x && last.x > mark.x && mark.x > latin.x + 100, JSON.stringify([first, last, mark, latin]));
  });

  atEveryWidth(`a lone carriage return ends its line in ${place}`, "evidence.html", async (page) => {
    await cell(page, "scripts", 1).click();
    const [before, after] = await page.locator(`article:visible ${place}`).evaluate(places, ["plain", "second"]);
    assert.ok(after.y > before.y && after.x === before.x, JSON.stringify([before, after]));
  });
}

atEveryWidth("a trailing space, a line end and a Japanese word are each told apart", "evidence.html#subtle:1", async (page) => {
  const diff = (/** @type {string} */ file) => page.locator("article:visible .said", { hasText: file }).locator(".diff");
  assert.deepEqual(await diff("ja.md").locator("mark").allTextContents(), ["ないで", "て"]);
  assert.match(await diff("crlf.md").innerText(), /differ only in line ends/);
  for (const one of [diff("space.md"), page.locator("article:visible .check .diff")]) {
    assert.deepEqual(await one.locator("mark").allTextContents(), [" "]);
    assert.ok(((await one.locator(".added mark").boundingBox())?.width ?? 0) > 4);
  }
});

atEveryWidth("backticks become code, but for those in quoted evidence", "evidence.html#quoting:1", async (page) => {
  assert.ok((await page.locator("header .note code").allInnerTexts()).includes("known-red"));
  assert.doesNotMatch(await page.locator("header").innerText(), /`/);
  assert.match(await page.locator("article:visible .check").innerText(), /"`x`"/);
});

atEveryWidth("each fault of a lint has its own line, and warnings head the page", "evidence.html#linted:1", async (page) => {
  for (const place of [page.locator(".item", { hasText: "linted" }), page.locator("article:visible .check")]) {
    assert.equal((await place.innerText()).match(/^skills\/bad\/SKILL.md:\d/gm)?.length, 3);
  }
  assert.match(await page.locator("header").innerText(), /sweep fired in place of tidy[^]*odd\/SKILL.md/);
});

inBothSchemes("evidence.html#lossy:1");
