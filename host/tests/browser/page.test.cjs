// Drives the HTML report in Chromium. host/tests/cli/report_page.rs makes the pages and runs this.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @type {import("playwright-core").Browser} */
let browser;

before(async () => {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});
after(() => browser.close());

/**
 * Opens a page offline, and fails the test if the page asks for anything, errs or opens a dialog.
 * @param {string} name
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 */
async function visit(name, options, use) {
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 800 }, ...options });
  const [file, fragment] = name.split("#");
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const surprises = [];
  page.on("request", (request) => request.url().startsWith(address) || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  await page.goto(fragment ? `${address}#${fragment}` : address);
  await use(page);
  assert.deepEqual(surprises, []);
  await page.close();
}

/** @param {import("playwright-core").Page} page */
const shown = async (page) => (await page.locator("article:visible h2").innerText()).split(/\s+/)[1];

test("it opens on the first failure, with its finding, transcript and diff", () =>
  visit("small.html", {}, async (page) => {
    assert.equal(await shown(page), "tidy:3");
    const trial = page.locator("article:visible");
    assert.match(await trial.locator(".check").first().innerText(), /^fail\s+unchanged/);
    assert.equal(await trial.locator(".user pre").innerText(), "go");
    assert.match(await trial.locator(".said .removed").innerText(), /^-do not retry/);
  }));

test("the keyboard reaches every trial", () =>
  visit("small.html", {}, async (page) => {
    for (const [key, trial] of [
      ["Tab", "tidy:3"], ["Tab", "tidy:3"], ["Tab", "tidy:3"], ["ArrowRight", "tidy:4"], ["ArrowUp", "calm:2"],
      ["ArrowLeft", "calm:1"], ["ArrowDown", "tidy:1"], ["n", "tidy:3"], ["Home", "calm:1"], ["End", "tidy:4"],
    ]) {
      await page.keyboard.press(key);
      assert.equal(await shown(page), trial, `after ${key}`);
    }
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("article:focus").count(), 1);
    await page.keyboard.press("Escape");
    assert.equal(await page.locator("a:focus").getAttribute("aria-label"), "trial 4: pass");
    await page.keyboard.type("/calm");
    assert.deepEqual(await page.locator("tbody th:visible").allInnerTexts(), ["calm"]);
    assert.equal(await shown(page), "calm:1");
  }));

test("a link leads to its trial, with scripts or without", async () => {
  await visit("small.html#t0-0-2", {}, async (page) => assert.equal(await shown(page), "calm:2"));
  await visit("small.html", { javaScriptEnabled: false }, async (page) => {
    await page.getByLabel("trial 4: pass").click();
    assert.equal(await shown(page), "tidy:4");
  });
});

test("hostile text stays text, even with the page's policy switched off", () =>
  visit("small.html", { bypassCSP: true }, async (page) => {
    const trial = page.locator("article:visible");
    for (const place of [".agent pre", ".said .added", ".check"]) {
      assert.match((await trial.locator(place).allInnerTexts()).join(), /<\/pre><script>alert\(1\)<\/script>/);
    }
    assert.equal(await page.locator("script").count(), 1);
    assert.equal(await page.locator("img, [onerror]").count(), 0);
  }));

/** Runs in the page: the background's luminance, and the lowest contrast that any visible text has. */
function measure() {
  /** @param {string} colour */
  const luminance = (colour) => {
    const channels = (colour.match(/[\d.]+/g) ?? []).map((value) => Number(value) / 255);
    const [r, g, b] = channels.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  /** @type {(element: Element) => number} */
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.endsWith(", 0)") && element.parentElement ? behind(element.parentElement) : luminance(colour);
  };
  const visible = [...document.querySelectorAll("body *")].filter((element) => element.checkVisibility());
  const contrasts = visible.map((element) => {
    const pair = [luminance(getComputedStyle(element).color) + 0.05, behind(element) + 0.05];
    return Math.max(...pair) / Math.min(...pair);
  });
  return { paper: behind(document.body), contrast: Math.min(...contrasts) };
}

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  test(`it can be read in ${colorScheme}`, () =>
    visit("small.html", { colorScheme }, async (page) => {
      const { paper, contrast } = await page.evaluate(measure);
      assert.equal(paper > 0.5, colorScheme === "light");
      assert.ok(contrast >= 4.5, `the lowest contrast is ${contrast}`);
    }));
}

test("a thousand trials fit the window, and any can be opened", async () => {
  for (const width of [1280, 420]) {
    await visit("large.html", { viewport: { width, height: 800 } }, async (page) => {
      assert.equal(await page.locator('a[href^="#t0-1-"]').count(), 1000);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      await page.locator('a[href="#t0-1-997"]').click();
      assert.equal(await shown(page), "tidy:997");
      await page.keyboard.press("n");
      assert.equal(await shown(page), "tidy:999");
    });
  }
});
