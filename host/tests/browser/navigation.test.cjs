// Keys, addresses, history and the filter.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, comesTo, inBothSchemes, isInSight, listed, row, shown } = require("./kit.cjs");

atEveryWidth("it opens on the failure that made the run red, and marks a known one", "red.html", async (page) => {
  assert.equal(await shown(page), "tidy:3");
  assert.ok(await isInSight(page.locator("h1")));
  assert.match(await row(page, "accepted").locator(".badge").innerText(), /known red/i);
  await cell(page, "accepted", 1).click();
  assert.match(await page.locator("article:visible").innerText(), /known-red: nobody minds/);
});

atEveryWidth("the advertised keys work at once", "red.html", async (page) => {
  for (const [key, trial] of [
    ["ArrowRight", "tidy:4"], ["ArrowDown", "wobbly:3"], ["ArrowLeft", "wobbly:2"], ["ArrowUp", "tidy:2"],
    ["n", "tidy:3"], ["n", "wobbly:2"], ["n", "accepted:1"], ["End", "wobbly:3"], ["Home", "accepted:1"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await shown(page), trial, `after ${key}`);
    assert.ok(await isInSight(page.locator(".grid a:focus")), `after ${key}`);
  }
  await page.keyboard.press("Enter");
  assert.ok(await isInSight(page.locator("article:focus h2")));
  await page.keyboard.press("Escape");
  assert.ok(await isInSight(page.locator(".grid a:focus")));
});

atEveryWidth("Enter reads the open trial, and Tab stops once in the grids", "red.html", async (page) => {
  assert.equal(await page.locator('.grid a:not([tabindex="-1"])').count(), 1);
  await page.keyboard.press("Enter");
  assert.ok(await isInSight(page.locator("article:focus h2")));
});

atEveryWidth("in the filter, Enter goes to what matches and Esc clears it", "red.html", async (page) => {
  await page.keyboard.type("/calm\n");
  assert.equal(await page.locator(".grid a:focus").count(), 1);
  assert.deepEqual([await shown(page), await listed(page)], ["calm:1", ["calm"]]);
  await page.keyboard.press("/");
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".grid a:focus").count(), 1);
  assert.equal((await listed(page)).length, 24);
});

atEveryWidth("the address always names what is shown", "red.html", async (page) => {
  for (const [keys, trial] of [["n", "wobbly:2"], ["ArrowLeft", "wobbly:1"], ["/ c a l m", "calm:1"]]) {
    for (const key of keys.split(" ")) await page.keyboard.press(key);
    await page.reload();
    assert.equal(await shown(page), trial, `after ${keys}`);
    assert.equal(new URL(page.url()).hash, `#${trial}`);
  }
});

atEveryWidth("Back and Forward walk through the trials that were opened", "red.html", async (page) => {
  await cell(page, "calm", 2).click();
  await cell(page, "wobbly", 1).click();
  await page.keyboard.press("n");
  await page.goBack();
  await comesTo(page, "wobbly:1");
  await page.goBack();
  await comesTo(page, "calm:2");
  await page.goForward();
  await comesTo(page, "wobbly:1");
});

atEveryWidth("an address means the same trial in another run's page", "other.html", async (page) => {
  await cell(page, "tidy", 2).click();
  await page.goto(page.url().replace("other.html", "red.html"));
  assert.equal(await shown(page), "tidy:2");
});

atEveryWidth("an address that names no trial says so", "other.html#calm:1", async (page) => {
  assert.equal(await page.locator("article:visible").count(), 0);
  assert.match(await page.getByRole("alert").innerText(), /no trial .*calm:1/);
  assert.ok(await isInSight(page.getByRole("alert")));
  await page.keyboard.press("n");
  assert.equal(await shown(page), "tidy:3");
  assert.equal(await page.getByRole("alert").count(), 0);
  await page.evaluate(() => (location.hash = "%E0%<b>"));
  await page.getByRole("alert").waitFor();
});

atEveryWidth("a shared address scrolls to its trial and its row", "red.html#wobbly:3", async (page, _, isStacked) => {
  assert.equal(await shown(page), "wobbly:3");
  assert.ok(await isInSight(page.locator("article:visible h2")));
  if (isStacked) await page.getByRole("link", { name: "Back" }).click();
  assert.ok(await isInSight(cell(page, "wobbly", 3)));
});

atEveryWidth("a trial opens at its top, with a way back, from a cell that is easy to hit", "red.html", async (page, isPhone, isStacked) => {
  const failure = cell(page, "tidy", 3);
  const box = await failure.boundingBox();
  assert.ok(box && Math.min(box.width, box.height) >= (isPhone ? 44 : 24), JSON.stringify(box));
  await failure.click();
  const heading = page.locator("article:visible h2");
  assert.ok((await isInSight(heading)) && ((await heading.boundingBox())?.y ?? Infinity) < 100);
  if (!isStacked) return assert.ok(await isInSight(page.locator("thead th", { hasText: "Cost" }).first()));
  if (isPhone) assert.match(await row(page, "tidy").innerText(), /time \d/);
  await page.goBack();
  await page.waitForFunction(() => (document.querySelector("[aria-current]")?.getBoundingClientRect().top ?? 0) > 0);
  assert.ok(await isInSight(failure));
  await failure.click();
  await page.getByRole("link", { name: "Back" }).click();
  assert.ok(await isInSight(failure));
});

atEveryWidth("the filter leaves no empty table and no stale count", "red.html", async (page) => {
  await page.locator("#filter").fill("no such thing");
  assert.equal(await page.locator("table:visible, main h2:visible").count(), 0);
  assert.match(await page.getByRole("status").innerText(), /nothing matches/i);
  await page.locator("#filter").fill("STIRS");
  assert.deepEqual(await listed(page), ["calm"]);
  assert.match(await page.locator("main h2:visible").innerText(), / 1 of 23 shown$/);
  assert.equal(await page.getByRole("status").count(), 0);
  await page.locator("#filter").fill("");
  await page.locator("#trouble").check();
  assert.deepEqual(await listed(page), ["accepted", "tidy", "wobbly"]);
});

atEveryWidth("the filter still holds after leaving and coming back", "red.html", async (page) => {
  await page.locator("#filter").fill("calm");
  await page.goto("about:blank");
  await page.goBack();
  await row(page, "tidy").waitFor({ state: "hidden" });
  assert.deepEqual([await page.locator("#filter").inputValue(), await listed(page)], ["calm", ["calm"]]);
});

inBothSchemes("red.html");
