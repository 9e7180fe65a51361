// The page of a `cover` run.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { atEveryWidth, inBothSchemes, isInSight, visit } = require("./kit.cjs");

/** @param {import("playwright-core").Page} page */
const file = (page) => page.locator("section", { has: page.locator("h2", { hasText: "rules.md" }) });

atEveryWidth("it leads with its own verdict, then the rules that are cited in vain", "short.html", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^SHORT 3 of 4 rules pinned \(75%\)/);
  assert.match(await page.locator("header").innerText(), /Unpinned does not mean useless/);
  const first = page.locator("section").first();
  assert.match(await first.innerText(), /^cited, but not pinned[^]*Water the plants\.[^]*UNPINNED\s+cited by locks/);
  assert.equal(await first.locator(".item").count(), 1);
  await first.getByRole("link", { name: "locks passes without it" }).click();
  assert.match(await page.locator("article:visible").innerText(), /^PASS locks@without-[^]*without \d rules?: rules.md:.*6/);
});

atEveryWidth("the whole file is shown, each rule with a colour and a label", "short.html", async (page) => {
  assert.deepEqual(await file(page).locator(".line").allInnerTexts(), ["1", "3", "5", "6", "8", "10", "12"]);
  assert.equal(await file(page).locator(".item pre").first().innerText(), "- Sign your work in ink.");
  assert.deepEqual(await file(page).locator(".status > b").allInnerTexts(), ["PINNED", "PINNED TOGETHER", "UNPINNED", "PINNED TOGETHER"]);
  const colours = await file(page).locator(".item").evaluateAll((all) => all.map((it) => getComputedStyle(it).backgroundColor));
  assert.deepEqual(colours.map((it) => it === colours[0]), [true, true, false, true]);
  assert.match(await file(page).locator(".item").nth(1).innerText(), /and without rules.md:10/);
});

atEveryWidth("a pin links to the trial that broke, and back", "short.html", async (page) => {
  const pin = file(page).getByRole("link", { name: "locks fails without it" }).last();
  await pin.click();
  assert.match(await page.locator("article:visible").innerText(), /^FAIL locks@without-2\+4:\d[^]*without 2 rules: rules.md:5, 10/);
  await page.keyboard.press("Escape");
  assert.ok(await isInSight(pin));
  await page.reload();
  assert.match(await page.locator("article:visible").innerText(), /^FAIL locks@without-2\+4/);
});

atEveryWidth("the filter finds rules by their words", "short.html", async (page) => {
  await page.locator("#filter").fill("ink");
  assert.deepEqual(await page.locator(".line:visible").allInnerTexts(), ["3"]);
});

atEveryWidth("with no green scenario, no rule is called unpinned", "open.html", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^UNDECIDED No scenario is green/);
  assert.deepEqual(await file(page).locator(".status > b").allInnerTexts(), Array(4).fill("UNDECIDED"));
});

atEveryWidth("`pinned` finds no unpinned rule", "short.html", async (page) => {
  for (const [word, lines] of Object.entries({ pinned: ["3", "5", "10"], unpinned: ["6", "6"] })) {
    await page.locator("#filter").fill(word);
    assert.deepEqual(await page.locator(".line:visible").allInnerTexts(), lines);
  }
});

atEveryWidth("a run that falls short opens on a pass without an unpinned rule", "short.html", async (page) => {
  assert.match(await page.locator("article:visible").innerText(), /^PASS \w+@without-[^]*does not pin/);
  await file(page).getByRole("link", { name: "signs fails without it" }).click();
  assert.match(await page.locator("article:visible .note").innerText(), /intended/);
});

for (const [name, cause] of Object.entries({ erring: /^ERROR signs@without-[^]*never a pin/, open: /^FAIL locks:1[^]*can pin no rule/ })) {
  atEveryWidth(`an undecided rule leads to its cause in ${name}.html`, `${name}.html`, async (page) => {
    assert.match(await page.locator("article:visible").innerText(), cause);
    await file(page).locator(".item.undecided").first().getByRole("link").click();
    assert.match(await page.locator("article:visible").innerText(), cause);
  });
}

test("a rule's markup stays text", () =>
  visit("short.html", { bypassCSP: true }, async (page) => {
    assert.match(await file(page).innerText(), /<img src=x onerror=alert\(1\)>/);
    assert.equal(await page.locator("img").count(), 0);
  }));

inBothSchemes("short.html");
