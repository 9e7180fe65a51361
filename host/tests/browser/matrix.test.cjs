// The grid of a run with several agents or models.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, inBothSchemes, isInSight, shown } = require("./kit.cjs");

/** @type {(page: import("playwright-core").Page, id: string) => import("playwright-core").Locator} */
const results = (page, id) => page.locator("tbody", { has: page.locator("th", { hasText: id }) }).locator(".result");

atEveryWidth("each result has its cell, verdict, rate, interval and time", "matrix.html", async (page, isPhone) => {
  const hard = results(page, "hard");
  assert.match(await hard.first().innerText(), /^huge\s+GREEN[^]*3\/3[^]*100% \(29–100%\)\s+\d/);
  assert.match(await hard.last().innerText(), /^tiny\s+RED[^]*0\/3[^]*0% \(0–71%\)\s+\d/);
  assert.match(await results(page, "in all").last().innerText(), /^tiny\s+RED\s+2 of 3 green/);
  assert.match((await results(page, "files").allInnerTexts()).join("|"), /^every cell\s+GREEN[^|]*$/);
  const corners = await hard.evaluateAll((all) => all.map((it) => it.getBoundingClientRect().top));
  assert.equal(new Set(corners).size, isPhone ? 3 : 1);
  await hard.last().scrollIntoViewIfNeeded();
  assert.ok(await isInSight(hard.last()));
});

atEveryWidth("every trial of every cell has its own address", "matrix.html", async (page) => {
  assert.equal(await shown(page), "hard@tiny:1");
  const addresses = await page.locator(".grid a").evaluateAll((all) => all.map((it) => it.getAttribute("href")));
  assert.equal(new Set(addresses).size, 5 * 2 + 1 + 5 * 3);
  await page.getByLabel("hard@small:2: pass").click();
  await page.reload();
  assert.equal(new URL(page.url()).hash, "#hard@small:2");
  assert.equal(await page.locator("article:visible .agent pre").innerText(), "ok\nsmall");
});

atEveryWidth("up and down keep to one cell", "matrix.html#hard@large:2", async (page) => {
  await page.keyboard.press("Escape");
  await page.keyboard.type("/a\n");
  await page.keyboard.press("ArrowUp");
  assert.equal(await shown(page), "easy@large:2");
});

atEveryWidth("the filter keeps only the results of that cell or verdict", "matrix.html", async (page) => {
  for (const [words, trials] of Object.entries({ tiny: ["easy@tiny", "hard@tiny"], red: ["hard@tiny"], "green tiny": ["easy@tiny"] })) {
    await page.locator("#filter").fill(words);
    const first = await page.locator(".grid a:first-child:visible").evaluateAll((all) => all.map((it) => it.getAttribute("href")));
    assert.deepEqual(first, trials.map((it) => `#${it}:1`));
  }
});

atEveryWidth("a proof of a matrix has each cell's control", "proved.html", async (page) => {
  const told = (await results(page, "hard").allInnerTexts()).map((it) => it.split(/\s+/).slice(0, 2).join(" "));
  assert.deepEqual(told, ["huge PROVED", "large PROVED", "huge RED", "large RED"]);
  assert.equal(new URL(page.url()).hash, "#hard@huge:1@off");
});

inBothSchemes("matrix.html");
