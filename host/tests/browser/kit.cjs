// Drives the HTML report in Chromium. host/tests/cli/toolchains/report_page.rs makes the pages.
"use strict";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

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
 * A tab for each kind of window, since starting one takes longer than most tests do.
 * @type {Map<string, Page>}
 */
const tabs = new Map();
let visits = 0;

/**
 * Opens a page offline, and fails the test if the page asks for anything, errs or opens a dialog.
 * @param {string} name
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: Page) => Promise<void>} use
 */
async function visit(name, options, use) {
  const kind = JSON.stringify(options);
  const page = tabs.get(kind) ?? (await browser.newPage({ offline: true, viewport: { width: 1280, height: 800 }, ...options }));
  // A test that fails leaves its tab to no other.
  tabs.delete(kind);
  const [file, fragment] = name.split("#");
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const surprises = [];
  page.on("request", (request) => (request.isNavigationRequest() && request.frame() === page.mainFrame()) || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  page.setDefaultTimeout(15_000);
  // A new query makes it a new document, and not a move within the last one.
  await page.goto(`${address}?${(visits += 1)}${fragment ? `#${fragment}` : ""}`);
  await use(page);
  assert.deepEqual(surprises, []);
  for (const event of ["request", "pageerror", "console", "dialog"]) page.removeAllListeners(event);
  await page.emulateMedia({ media: null, colorScheme: options.colorScheme ?? "light" });
  tabs.set(kind, page);
}

/** Runs in the page. */
const overflowing = () =>
  [...document.querySelectorAll("html, aside, th, td")].filter((it) => it.scrollWidth > it.clientWidth + 5).map((it) => it.outerHTML.slice(0, 200));

const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };
const WINDOWS = [PHONE, { viewport: { width: 960, height: 700 } }, { viewport: { width: 1280, height: 900 } }];

/**
 * One test for each width, none of which may leave anything too wide for its place.
 * @param {string} title
 * @param {string} name
 * @param {(page: Page, isPhone: boolean, isStacked: boolean) => Promise<void>} use
 */
function atEveryWidth(title, name, use) {
  for (const options of WINDOWS) {
    test(`${title}, at ${options.viewport.width} px`, () =>
      visit(name, options, async (page) => {
        await use(page, options === PHONE, options.viewport.width < 1000);
        assert.deepEqual(await page.evaluate(overflowing), []);
      }));
  }
}

/**
 * The name of the trial that is open.
 * @param {Page} page
 */
const shown = async (page) => (await page.locator("article:visible h2").innerText()).match(/\S+:\d+/)?.[0];

/**
 * The first name of each scenario or rule that the filter leaves.
 * @param {Page} page
 */
const listed = (page) => page.locator(".item:visible").evaluateAll((all) => all.map((it) => it.querySelector(".name")?.textContent));

/** @type {(page: Page, words: string) => ReturnType<typeof listed>} */
const found = (page, words) => page.locator("#filter").fill(words).then(() => listed(page));

/** @type {(page: Page, name: string) => Promise<void>} */
const comesTo = (page, name) => page.locator("article:visible h2", { hasText: name }).waitFor();

/** @param {Locator} locator */
const colour = (locator) => locator.evaluate((element) => getComputedStyle(element).color);

/** @type {(page: Page, text: string) => Locator} */
const row = (page, text) => page.locator("tbody tr", { has: page.locator("th", { hasText: text }) }).first();

/** @type {(page: Page, text: string, number: number) => Locator} */
const cell = (page, text, number) => row(page, text).locator(".grid a").nth(number - 1);

/**
 * Whether all of it is in the window, with nothing over its middle.
 * @param {Locator} locator
 */
const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { top, left, right, bottom } = element.getBoundingClientRect();
    const seen = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return top >= -1 && left >= 0 && right <= innerWidth && bottom <= innerHeight + 1 && element.contains(seen);
  });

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

/** @param {string} name */
function inBothSchemes(name) {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    test(`${name} can be read in ${colorScheme}`, () =>
      visit(name, { colorScheme }, async (page) => {
        const { paper, contrast } = await page.evaluate(measure);
        assert.equal(paper > 0.5, colorScheme === "light");
        assert.ok(contrast >= 4.5, `the lowest contrast is ${contrast}`);
      }));
  }
}

module.exports = { atEveryWidth, cell, colour, comesTo, found, inBothSchemes, isInSight, listed, row, shown, visit };
