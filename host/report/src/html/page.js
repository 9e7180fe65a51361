// The page is complete without this script, which adds the keyboard and the filter.
"use strict";

/** @typedef {HTMLAnchorElement} Cell A link to a trial. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @param {ParentNode} [within] */
const cellsIn = (within) => /** @type {Cell[]} */ (all(".grid a", within));
/** @param {Element} element */
const isListed = (element) => !element.closest("[hidden]");
const isStacked = () => getComputedStyle(document.body).display !== "grid";

const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const trouble = /** @type {HTMLInputElement} */ (byId("trouble"));
const cells = cellsIn();
const opening = cells.find((cell) => cell.hash === document.body.dataset.opening);

/** @type {Cell | undefined} */
let current;

/**
 * Shows a trial, or none, and makes its cell the one stop that Tab has in all the grids.
 * @param {Cell | undefined} cell
 */
function show(cell) {
  if (current) byId(current.hash.slice(1)).classList.remove("chosen");
  current?.removeAttribute("aria-current");
  for (const stop of all('.grid a[tabindex="0"]')) stop.tabIndex = -1;
  (cell ?? opening)?.setAttribute("tabindex", "0");
  current = cell;
  if (!cell) return;
  cell.setAttribute("aria-current", "true");
  byId(cell.hash.slice(1)).classList.add("chosen");
  byId("unknown").hidden = true;
  all("aside")[0].scrollTo(0, 0);
}

/**
 * Puts the open trial in the address. The state marks an entry whose scrolling the browser restores.
 * @param {"pushState" | "replaceState"} how
 */
const record = (how) => current && history[how]("visited", "", current.hash);
const recordMove = () => current?.hash !== location.hash && record("pushState");

function read() {
  if (!current) return;
  byId(current.hash.slice(1)).focus({ preventScroll: true });
  if (isStacked()) all("aside")[0].scrollIntoView();
}

/** Shows what the address names. */
function follow() {
  const address = location.hash;
  const cell = address ? [current, ...cells].find((one) => one?.hash === address) : opening;
  const isNew = !history.state;
  if (cell && !isListed(cell)) clear();
  show(cell);
  record("replaceState");
  if (!address) return;
  if (!cell) {
    byId("unknown").textContent = `This report has no trial at the address ${address}.`;
    byId("unknown").hidden = false;
    scrollTo(0, 0);
  } else if (!isStacked()) cell.focus();
  else if (isNew) read();
}

function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of all(".item")) {
    const names = all(".name", item).map((name) => name.textContent).join(" ").toLowerCase();
    item.hidden = !words.every((word) => names.includes(word)) || (trouble.checked && !item.matches(".trouble"));
  }
  for (const section of all("section:has(.item)")) {
    const [shown, total] = [".item:not([hidden])", ".item"].map((kind) => all(kind, section).length);
    section.hidden = shown === 0;
    all(".count", section)[0].hidden = shown < total;
    all(".shown", section)[0].textContent = shown < total ? `${shown} of ${total} shown` : "";
  }
  byId("nothing").hidden = all(".item").some(isListed) || !(words.length || trouble.checked);
  if (!current || isListed(current)) return;
  show(cells.find(isListed) ?? current);
  record("replaceState");
}

function clear() {
  [filter.value, trouble.checked] = ["", false];
  narrow();
}

/**
 * The cell in the same place in the row above or below.
 * @param {Cell} cell
 * @param {number} step
 */
function across(cell, step) {
  const rows = all("tr:has(.grid a)").filter(isListed);
  const index = rows.findIndex((row) => row.contains(cell));
  const [from, to] = [index, index + step].map((at) => (rows[at] ? all(".grid:has(a)", rows[at]) : []));
  const grid = to[from.findIndex((one) => one.contains(cell))] ?? to.at(-1);
  const others = grid ? cellsIn(grid) : [];
  return others[cellsIn(cell.parentElement ?? undefined).indexOf(cell)] ?? others.at(-1);
}

/**
 * Where a key leads. In a trial's text, the arrows are left to scroll it.
 * @param {string} key
 * @param {Element} focused
 */
function destination(key, focused) {
  const listed = cells.filter(isListed);
  const index = current ? listed.indexOf(current) : -1;
  const here = listed[Math.max(index, 0)];
  if (!here || key === "Escape") return here;
  if (focused === filter) return key === "Enter" ? here : undefined;
  if (key === "n") return [...listed.slice(index + 1), ...listed].find((cell) => cell.matches(".fail, .error"));
  if (focused.closest("aside")) return undefined;
  switch (key) {
    case "ArrowLeft": return listed[index - 1] ?? here;
    case "ArrowRight": return listed[index + 1];
    case "ArrowUp": return across(here, -1);
    case "ArrowDown": return across(here, 1);
    case "Home": return listed[0];
    case "End": return listed.at(-1);
    default: return undefined;
  }
}

document.addEventListener("keydown", (event) => {
  const { key, target } = /** @type {KeyboardEvent & {target: Element}} */ (event);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Escape" && target === filter) clear();
  const next = destination(key, target);
  if (next) {
    show(next);
    // Browsers limit how fast the address may change, so a held key leaves it to `keyup`.
    if (!event.repeat) recordMove();
    next.focus();
  } else if (key === "/" && target !== filter) filter.focus();
  else if (key === "Enter" && target === document.body) read();
  else return;
  event.preventDefault();
});
document.addEventListener("keyup", recordMove);

// A click leaves the focus in the grid, for the arrows. Enter moves it to the trial, to read.
document.addEventListener("click", (event) => {
  const cell = cells.find((one) => one === event.target);
  if (!cell || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(cell);
  // Where the trial takes the list's place, Back must return to the list, even from the same trial.
  if (isStacked()) {
    history.replaceState({ top: scrollY }, "");
    record("pushState");
  } else recordMove();
  if (isStacked() || event.detail === 0) read();
  else cell.focus();
});

byId("back").addEventListener("click", (event) => {
  event.preventDefault();
  (current && isListed(current) ? current : filter).focus();
});
filter.addEventListener("input", narrow);
trouble.addEventListener("change", narrow);
addEventListener("hashchange", follow);
addEventListener("popstate", ({ state }) => state?.top && requestAnimationFrame(() => scrollTo(state)));
// By then the browser has put back what was typed, and will not itself jump to the address.
addEventListener("pageshow", narrow);
addEventListener("pageshow", follow);

document.body.classList.add("scripted");
for (const cell of cells) cell.tabIndex = -1;
