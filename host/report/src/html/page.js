// The page is complete without this script, which adds the keyboard and the filter.
"use strict";

/** @typedef {HTMLAnchorElement} Cell A link to a trial. */

/**
 * @typedef {object} Entry What an entry of the browser's history holds, besides its address.
 * @property {string} words The filter.
 * @property {boolean} trouble
 * @property {number | null} top How far the list is scrolled. Null if the trial has taken its place.
 * @property {string} [opened] The address of the trial that was open until the filter hid it.
 */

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
const [panel] = all("aside");
const cells = cellsIn();
const opening = cells.find((cell) => cell.hash === document.body.dataset.opening);

/** @type {Cell | undefined} */
let current;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let placing;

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
  panel.scrollTo(0, 0);
}

/**
 * Puts what is shown in the history, for Back and for a reload.
 * @param {"pushState" | "replaceState"} how
 * @param {string | undefined} opened
 */
function record(how, opened, address = current?.hash) {
  const isReading = isStacked() && panel.getBoundingClientRect().top < 1;
  history[how]({ words: filter.value, trouble: trouble.checked, top: isReading ? null : scrollY, opened }, "", address);
}
const save = () => record("replaceState", history.state?.opened, location.hash || undefined);

/** A trial that only the filter led to gives up its place in the history. */
function recordMove() {
  if (!current || current.hash === location.hash) return;
  const opened = history.state?.opened;
  if (opened && isStacked()) record("replaceState", undefined, opened);
  record(opened && !isStacked() ? "replaceState" : "pushState", undefined);
}

function read() {
  if (!current) return;
  byId(current.hash.slice(1)).focus({ preventScroll: true });
  if (isStacked()) panel.scrollIntoView();
}

/**
 * Where the trial takes the list's place, Back must return to the list, even from the same trial.
 * @param {Cell} cell
 * @param {boolean} toRead Whether the focus goes to the trial. If not, it stays in the grid, for the arrows.
 */
function openTrial(cell, toRead) {
  if (isStacked()) record("replaceState", undefined, history.state?.opened ?? current?.hash);
  show(cell);
  if (isStacked() || toRead) read();
  else cell.focus();
  record(isStacked() || (cell.hash !== location.hash && !history.state?.opened) ? "pushState" : "replaceState", undefined);
}

/**
 * Chat and mail programs may percent-encode an address once more.
 * @param {string} address
 */
function cellAt(address) {
  const decode = (/** @type {string} */ text) => new URLSearchParams(`a=${text.replace(/[+&]/g, encodeURIComponent)}`).get("a");
  const [known, plain] = [current ? [current, ...cells] : cells, decode(address)];
  return known.find(({ hash }) => hash === address) ?? known.find(({ hash }) => hash === plain || decode(hash) === plain);
}

/**
 * Shows what the address names, as it was left.
 * @param {Event} event
 */
function follow(event) {
  const /** @type {Entry | null} */ entry = history.state;
  const address = location.hash;
  const cell = address ? cellAt(address) : opening;
  // Side by side, Back changes only the trial, and the filter stays for as long as it allows that.
  const restores = entry && (isStacked() || event.type === "pageshow");
  if (restores) [filter.value, trouble.checked] = [entry.words, entry.trouble];
  narrow();
  if (!restores && cell && !isListed(cell)) clear();
  show(cell);
  if (address && !cell) {
    byId("unknown").textContent = `This report has no trial at the address ${address}.`;
    byId("unknown").hidden = false;
  }
  const place = () => {
    if (address && !cell) scrollTo(0, 0);
    else if (restores && entry.top !== null) scrollTo(0, entry.top);
    else if (address && isStacked()) read();
    else if (address) cell?.focus();
    record("replaceState", entry?.opened);
  };
  place();
  // After this event, the browser may itself jump to the trial.
  clearTimeout(placing);
  if (address) placing = setTimeout(place);
}

/** These match a verdict only as a whole, or `pinned` would find `unpinned`, and `red` `required`. */
const VERDICT = /^(green|red|undecided|flaky|(un)?proved|untested|(un)?pinned|better|worse|same)$/;

function narrow() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of all(".item")) {
    const names = all(".name", item).map((name) => name.textContent.toLowerCase());
    const matches = (/** @type {HTMLElement} */ { dataset }) => {
      const text = [...names, item.dataset.names, dataset.names, dataset.status].join(" ").toLowerCase();
      const verdicts = [names[0], ...(dataset.status ?? "").split(/[ ,-]/)];
      return words.every((word) => (VERDICT.test(word) ? verdicts : text).includes(word));
    };
    // In a matrix, each result has a verdict and an agent of its own.
    const results = all("[data-status]", item);
    for (const result of results) result.hidden = !matches(result);
    item.hidden = !(results.length ? results : [item]).some(matches) || (trouble.checked && !item.matches(".trouble"));
  }
  for (const section of all("section:has(.item)")) {
    const [shown, total] = [".item:not([hidden])", ".item"].map((kind) => all(kind, section).length);
    section.hidden = shown === 0;
    all(".count", section)[0].hidden = shown < total;
    all(".shown", section)[0].textContent = shown < total ? `${shown} of ${total} shown` : "";
  }
  const terms = [words.join(" "), trouble.checked && "only what needs a look"].filter(Boolean);
  byId("nothing").hidden = all(".item").some(isListed) || !terms.length;
  byId("filtered").hidden = !terms.length;
  byId("filtered").textContent = `This is only part of the run. The filter is: ${terms.join("; ")}`;
  if (trouble.checked) for (const spots of all(".blind")) spots.setAttribute("open", "");
  const listed = new Set(cells.filter(isListed).map((cell) => cell.hash.slice(1)));
  for (const trial of all("article")) trial.classList.toggle("unlisted", !listed.has(trial.id));
  for (const grid of all(".grid:has(+ .failures)")) grid.scrollTop ||= (all(".fail", grid)[0] ?? all(".error", grid)[0]).offsetTop - 100;
}

function clear() {
  [filter.value, trouble.checked] = ["", false];
  narrow();
}

/** If the filter hides the open trial, the first that is left takes over. */
function onFilter() {
  narrow();
  const first = cells.find(isListed);
  if (!current || isListed(current) || !first) return save();
  const [opened, before] = [history.state?.opened, current.hash];
  show(first);
  record(opened || isStacked() ? "replaceState" : "pushState", opened ?? before);
}

/**
 * The cell in the same place in the row above or below.
 * @param {Cell} cell
 * @param {number} step
 */
function across(cell, step) {
  const rows = all("tr").filter((row) => cellsIn(row).some(isListed));
  const index = rows.findIndex((row) => row.contains(cell));
  const [from, to] = [index, index + step].map((at) => (rows[at] ? all(".grid:has(a)", rows[at]).filter(isListed) : []));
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
  if (key === "Escape" && target === filter) {
    clear();
    save();
  }
  const next = destination(key, target);
  if (next) {
    show(next);
    next.focus();
    // Browsers limit how fast the address may change, so a held key leaves it to `keyup`.
    if (!event.repeat) recordMove();
  } else if (key === "/" && target !== filter) filter.focus();
  // Firefox gives the click that Enter makes on a link the count of a mouse's.
  else if (key === "Enter" && current && (target === document.body || target === current)) openTrial(current, true);
  else return;
  event.preventDefault();
});
document.addEventListener("keyup", recordMove);

document.addEventListener("click", (event) => {
  const link = event.target;
  if (!(link instanceof HTMLAnchorElement) || !link.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const cell = cells.includes(link) ? link : cellAt(link.hash);
  if (!cell) return;
  event.preventDefault();
  if (!isListed(cell)) clear();
  openTrial(cell, event.detail === 0);
});

byId("back").addEventListener("click", (event) => {
  event.preventDefault();
  (current && isListed(current) ? current : filter).focus();
  save();
});
filter.addEventListener("input", onFilter);
trouble.addEventListener("change", onFilter);
for (const act of ["keydown", "pointerdown", "input"]) addEventListener(act, () => clearTimeout(placing));
addEventListener("scrollend", save);
addEventListener("popstate", follow);
addEventListener("pageshow", follow);
addEventListener("beforeprint", () => all("details").forEach((it) => it.setAttribute("open", "")));

// The browser would restore a position from before the filter and the trial were put back.
history.scrollRestoration = "manual";
document.body.classList.add("scripted");
for (const cell of cells) cell.tabIndex = -1;
