// The page of a `prove`, and the controls under each scenario.
"use strict";

const assert = require("node:assert/strict");
const { atEveryWidth, cell, colour, found, inBothSchemes, isInSight, listed, row, shown } = require("./kit.cjs");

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
  assert.deepEqual(await found(page, "muted"), ["twice"]);
  assert.deepEqual(await found(page, "unproved"), ["strict"]);
  assert.deepEqual(await found(page, "proved"), ["lenient", "many", "twice"]);
});

atEveryWidth("a blind spot needs a look, and is then unfolded", "proved.html", async (page) => {
  await page.locator("#trouble").check();
  assert.deepEqual(await listed(page), ["twice"]);
  assert.match(await page.locator("main").innerText(), /a\.md/);
});

atEveryWidth("the failure that a proof opens on is said to be intended, and is not red", "proved.html", async (page) => {
  assert.match(await page.locator("article:visible .note").innerText(), /intended/);
  assert.notEqual(await colour(page.locator("article:visible .badge")), await colour(page.locator("article:visible b.fail")));
  await cell(page, "twice", 1).click();
  assert.match(await page.locator("article:visible .note").innerText(), /is proved[^]*contains/);
});

atEveryWidth("the pass that a failed proof opens on says what is wrong, and is not green", "lax.html", async (page) => {
  assert.equal(await shown(page), "lax:1");
  assert.match(await page.locator("article:visible .note").innerText(), /unproved[^]*check-never-red/);
  assert.notEqual(await colour(page.locator("article:visible .badge")), await colour(page.locator("article:visible b.pass").first()));
});

atEveryWidth("an undecided proof opens on the error behind it, and its banner leads there", "open.html", async (page) => {
  const cause = /^ERROR open:1 crash[^]*not a red/;
  assert.match(await page.locator("article:visible").innerText(), cause);
  assert.deepEqual(await found(page, "twice"), ["twice"]);
  await page.locator("header").getByRole("link").click();
  assert.match(await page.locator("article:visible").innerText(), cause);
  assert.ok(await isInSight(page.locator("article:visible h2")));
});

inBothSchemes("unproved.html");
