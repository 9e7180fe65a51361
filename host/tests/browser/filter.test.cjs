// What the filter finds, what is printed under it, and one failure among many passes.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, found, inBothSchemes, isInSight, row, shown } = require("./kit.cjs");

atEveryWidth("the filter knows verdicts, remarks, agents and tags", "mixed.html", async (page) => {
  const expected = {
    red: ["hundred"], RED: ["hundred"], green: ["required", "talks", "wobbly"], undecided: ["lost"], error: ["lost"],
    "green flaky": ["wobbly"], parrot: ["talks"], billing: ["required"], quired: ["required"], unproved: [],
  };
  for (const [words, ids] of Object.entries(expected)) assert.deepEqual((await found(page, words)).sort(), ids, words);
});

atEveryWidth("one failure in a hundred is in sight, and named", "mixed.html", async (page) => {
  assert.ok(await isInSight(cell(page, "hundred", 93)));
  await found(page, "talks");
  await found(page, "hundred");
  assert.ok(await isInSight(cell(page, "hundred", 93)));
  await row(page, "hundred").getByRole("link", { name: "93", exact: true }).click();
  assert.equal(await shown(page), "hundred:93");
});

atEveryWidth("only what the filter leaves is printed, and the paper says so", "mixed.html", async (page) => {
  await found(page, "wobbly");
  assert.doesNotMatch(await page.locator("main").innerText(), /only part of the run/);
  await page.emulateMedia({ media: "print" });
  assert.deepEqual(await page.locator("article:visible h2 bdi").allInnerTexts(), ["wobbly:1", "wobbly:2", "wobbly:3"]);
  assert.match(await page.locator("main").innerText(), /only part of the run.*wobbly/);
});

inBothSchemes("mixed.html");
