// What holds for any page: it is safe, legible, whole without scripts, and fits a large run.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { atEveryWidth, cell, inBothSchemes, shown, visit } = require("./kit.cjs");

atEveryWidth("it opens on the first failure, with its finding, transcript and diff", "small.html", async (page) => {
  assert.equal(await shown(page), "tidy:3");
  const trial = page.locator("article:visible");
  assert.match(await trial.locator(".check").first().innerText(), /^fail\s+unchanged/);
  assert.equal(await trial.locator(".user pre").innerText(), "go");
  assert.match(await trial.locator(".said .removed").innerText(), /do not retry/);
});

test("a link leads to its trial without scripts", () =>
  visit("small.html", { javaScriptEnabled: false }, async (page) => {
    await cell(page, "tidy", 4).click();
    assert.equal(await shown(page), "tidy:4");
    assert.ok(await page.locator("#filter").isHidden());
  }));

test("hostile text stays text, even with the page's policy switched off", () =>
  visit("small.html", { bypassCSP: true }, async (page) => {
    const trial = page.locator("article:visible");
    for (const place of [".agent pre", ".said .added", ".check"]) {
      assert.match((await trial.locator(place).allInnerTexts()).join(), /<\/pre><script>alert\(1\)<\/script>/);
    }
    assert.equal(await page.locator("script").count(), 1);
    assert.equal(await page.locator("img, [onerror]").count(), 0);
  }));

inBothSchemes("small.html");

atEveryWidth("a thousand trials fit the window, and any can be opened", "large.html", async (page) => {
  assert.equal(await page.locator(".grid a").count(), 1002);
  await cell(page, "tidy", 997).click();
  assert.equal(await shown(page), "tidy:997");
  await page.keyboard.press("n");
  assert.equal(await shown(page), "tidy:999");
});

atEveryWidth("on paper, every trial follows the tables, dark on light", "small.html", async (page) => {
  await page.emulateMedia({ media: "print", colorScheme: "dark" });
  assert.equal(await page.locator("article:visible").count(), 6);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(255, 255, 255)");
  assert.ok(await page.locator("#filter").isHidden());
});
