// The page of a `prove`, and the controls under each scenario.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, inBothSchemes, isInSight, row, shown } = require("./kit.cjs");

/** @param {import("playwright-core").Locator} locator */
const colour = (locator) => locator.evaluate((element) => getComputedStyle(element).color);

atEveryWidth("a failed proof is never green, and opens on the control at fault", "unproved.html", async (page) => {
  assert.match(await page.title(), /^unproved/);
  assert.match(await page.locator("h1").innerText(), /^UNPROVED 3 proved, 1 unproved/);
  assert.match(await page.locator("header").innerText(), /strict: control-stays-green/);
  assert.equal(await row(page, "strict").locator(".badge").innerText(), "UNPROVED");
  assert.equal(await shown(page), "strict:1");
  assert.match(await page.locator("article:visible").innerText(), /idle[^]*should be red/);
});

atEveryWidth("a green that should be red differs from one that is allowed", "unproved.html", async (page) => {
  const [allowed, wrong] = [row(page, "lenient:"), row(page, "strict:")];
  assert.match(await allowed.innerText(), /^GREEN[^]*may stay green/);
  assert.match(await wrong.innerText(), /^NOT RED[^]*should be red/);
  const [alarm, ...badges] = await Promise.all([page.locator("h1"), allowed, wrong].map((it) => colour(it.locator(".badge"))));
  assert.deepEqual(badges.map((it) => it === alarm), [false, true]);
});

atEveryWidth("a proof that held says what turned each check red", "proved.html", async (page) => {
  assert.match(await page.locator("h1").innerText(), /^GREEN, PROVED/);
  assert.match(await page.locator("article:visible h2").innerText(), /^FAIL twice:1 muted/);
  await page.locator("summary").first().press("Enter");
  assert.match(await page.locator("details[open]").innerText(), /went red contains .*removed "ok"/);
});

atEveryWidth("blind spots are notes, with the check to add", "proved.html", async (page) => {
  await page.locator("summary", { hasText: /\d blind spots?/ }).click();
  assert.match(await page.locator("details[open]").innerText(), /a\.md[^]*add the check \S+/);
});

atEveryWidth("scenario, control and result are seen together", "unproved.html", async (page) => {
  for (const name of ["first", "second", "third", "fourth", "fifth", "sixth"]) {
    const control = row(page, `${name}-way-to-break-it`);
    await control.evaluate((element) => element.scrollIntoView({ block: "center" }));
    assert.match(await control.innerText(), /^RED[^]*many: turned red[^]*0\/6/);
    for (const part of await control.locator("th, .badge, .grid a").all()) assert.ok(await isInSight(part), name);
  }
});

atEveryWidth("a control that was run twice has two names and two addresses", "unproved.html", async (page) => {
  await cell(page, "muted", 2).click();
  assert.equal(new URL(page.url()).hash, "#twice:2@muted");
  await cell(page, "muted, run 2", 2).click();
  await page.reload();
  assert.match(await page.locator("article:visible h2").innerText(), /twice:2 muted, run 2/);
});

atEveryWidth("one filter serves scenarios and controls", "unproved.html", async (page) => {
  const listed = () => page.locator("tbody tr:first-child th:visible").allInnerTexts();
  await page.locator("#filter").fill("muted");
  assert.deepEqual(await listed(), ["twice"]);
  await page.locator("#filter").fill("");
  await page.locator("#trouble").check();
  assert.deepEqual(await listed(), ["strict"]);
});

inBothSchemes("unproved.html");
