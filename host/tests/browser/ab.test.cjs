// The page of an `ab` run.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, inBothSchemes, isInSight, listed, row, shown } = require("./kit.cjs");

/** Runs in the page: what the chart draws, in points, by its own scale. */
function drawn() {
  const chart = /** @type {SVGSVGElement} */ (document.querySelector(".chart"));
  const { top, height } = chart.getBoundingClientRect();
  /** @param {number} y */
  const points = (y) => Math.round(100 - (200 * (y - top)) / height) || 0;
  const lines = [...chart.querySelectorAll("line")].map((line) => points(line.getBoundingClientRect().top));
  const band = /** @type {SVGPolygonElement} */ (chart.querySelector("polygon"));
  const corners = Array.from(band.points, ({ x, y }) => points(new DOMPoint(x, y).matrixTransform(band.getScreenCTM() ?? undefined).y));
  const looks = corners.slice(0, corners.length / 2).map((high, at) => [corners[corners.length - 1 - at], high]);
  return { lines, looks };
}

for (const [name, verdict, trial] of [["better", "BETTER", "helped@baseline:1"], ["worse", "WORSE", "hurt@candidate:1"], ["open", "UNDECIDED", "helped@baseline:1"]]) {
  atEveryWidth(`it leads with ${verdict} and its sentence, and no bar's verdict`, `${name}.html`, async (page) => {
    assert.match(await page.locator("h1").innerText(), new RegExp(`^${verdict} This version .* the control old`));
    assert.ok((await page.title()).startsWith(verdict.toLowerCase()));
    assert.doesNotMatch(await page.locator("main").innerText(), /\b(green|red)\b|needs \d/i);
    assert.equal(await shown(page), trial);
  });
}

atEveryWidth("the chart narrows to the interval that the sentence gives", "better.html", async (page) => {
  const { lines, looks } = await page.evaluate(drawn);
  assert.deepEqual([lines, looks[0]], [[20, -20, 0], [-100, 100]]);
  const told = (await page.locator("h1").innerText()).match(/interval (\S+) to (\S+)\)/)?.slice(1).map(Number) ?? [];
  assert.ok(looks.length > 3 && told.length === 2 && told.every((end, at) => Math.abs(end - looks[looks.length - 1][at]) <= 1), `${told} ${looks}`);
  assert.ok(await isInSight(page.getByRole("img", { name: /interval narrowed/ })));
});

atEveryWidth("an undecided run draws its own margin, and says how to go on", "open.html", async (page) => {
  assert.deepEqual((await page.evaluate(drawn)).lines, [30, -30, 0]);
  assert.match(await page.locator("header").innerText(), /more trials would settle it[^]*ab --resume/);
});

atEveryWidth("both sides and every scenario have their figures and trials", "worse.html", async (page) => {
  assert.match(await row(page, "baseline: the control old").innerText(), /50%[^]*\d+\/\d+/);
  assert.match(await row(page, "candidate: this version").innerText(), /50%/);
  assert.match(await page.locator(".item").first().innerText(), /^WORSE hurt -100 points, interval -100 to -[^]*baseline[^]*candidate[^]*0\/\d/);
  await page.getByLabel("helped@candidate:2: pass").click();
  assert.equal(await shown(page), "helped@candidate:2");
});

atEveryWidth("undecided scenarios under a decided run are explained, and need a look", "pooled.html", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^BETTER/);
  assert.deepEqual(await page.locator(".item .badge").allInnerTexts(), Array(3).fill("UNDECIDED"));
  assert.match(await page.locator("main").innerText(), /all scenarios together/);
  assert.match(await page.locator("article:visible .note").innerText(), /the baseline, which passed 0\//);
  await page.locator("#trouble").check();
  assert.deepEqual(await listed(page), ["also", "helped", "too"]);
});

atEveryWidth("a rate that differs from its count is explained, and only then", "uneven.html", async (page) => {
  assert.match(await row(page, "candidate: this version").innerText(), /50%[^]*[12]\/3/);
  assert.match(await page.locator("main").innerText(), /mean of the scenarios/);
  await page.goto(page.url().replace(/uneven.*/, "better.html"));
  assert.doesNotMatch(await page.locator("main").innerText(), /mean of the scenarios|all scenarios together/);
});

inBothSchemes("worse.html");
