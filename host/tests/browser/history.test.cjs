// Back, Forward, reloading, and addresses that another program has respelt.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, comesTo, found, isInSight, listed, shown } = require("./kit.cjs");

/** @typedef {import("playwright-core").Page} Page */

/**
 * Waits until the browser has done any scrolling of its own.
 * @param {Page} page
 */
const settled = (page) => page.evaluate(() => new Promise((done) => setTimeout(() => requestAnimationFrame(done), 60)));

/** @param {Page} page */
const back = (page) => page.goBack().then(() => settled(page));

atEveryWidth("Back returns to the list every time, scrolled or not", "red.html", async (page, _, isStacked) => {
  for (const [name, number] of /** @type {const} */ ([["calm", 1], ["calm", 2], ["calm", 1], ["wobbly", 2], ["calm", 2]])) {
    await cell(page, name, number).scrollIntoViewIfNeeded();
    if (name === "calm") await page.evaluate(() => scrollTo(0, 0));
    const top = await page.evaluate(() => scrollY);
    await cell(page, name, number).click();
    await back(page);
    assert.equal(await shown(page), "tidy:3");
    if (isStacked) assert.equal(await page.evaluate(() => scrollY), top, name);
  }
  await page.goForward();
  await comesTo(page, "calm:2");
  assert.ok(await isInSight(page.locator("article:visible h2")));
});

atEveryWidth("a reload keeps the filter and the trial, and Back the filtered list", "red.html", async (page, _, isStacked) => {
  await page.locator("#trouble").check();
  await found(page, "wob");
  await cell(page, "wobbly", 2).click();
  await page.reload();
  await settled(page);
  assert.deepEqual([await page.locator("#filter").inputValue(), await page.locator("#trouble").isChecked()], ["wob", true]);
  assert.deepEqual([await listed(page), await shown(page)], [["wobbly"], "wobbly:2"]);
  assert.ok(await isInSight(page.locator("article:visible h2")));
  if (!isStacked) return;
  await back(page);
  assert.deepEqual(await listed(page), ["wobbly"]);
  assert.ok(await isInSight(cell(page, "wobbly", 2)));
});

atEveryWidth("a reload of the list stays on the list, even if nothing matches", "red.html", async (page) => {
  await found(page, "no such thing");
  await page.reload();
  await settled(page);
  assert.ok(await isInSight(page.getByRole("status")));
});

atEveryWidth("the filter takes no trial out of the history, and adds none", "red.html", async (page) => {
  await cell(page, "calm", 1).click();
  await cell(page, "tidy", 2).click();
  await found(page, "filler");
  await found(page, "wobbly");
  await cell(page, "wobbly", 3).click();
  for (const trial of ["tidy:2", "calm:1"]) {
    await back(page);
    assert.equal(await shown(page), trial);
  }
  await page.goForward();
  await page.goForward();
  await comesTo(page, "wobbly:3");
});

atEveryWidth("a percent-encoded address finds its trial", "red.html#wobbly%3A3", async (page) => {
  assert.equal(await shown(page), "wobbly:3");
  await page.evaluate(() => (location.hash = "filler%2d12%3a1"));
  await comesTo(page, "filler-12:1");
  await settled(page);
  assert.ok(await isInSight(page.locator("article:visible h2")));
});
