// The page is complete without this script, which adds the keyboard and the filter.
"use strict";

const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const trouble = /** @type {HTMLInputElement} */ (document.getElementById("trouble"));
const TROUBLE = ".fail, .error";
const rows = [...document.querySelectorAll("tr")].filter((row) => row.dataset.verdict);
const cells = [...document.querySelectorAll("a")].filter((link) => link.closest(".grid"));

/** @type {HTMLAnchorElement | undefined} */
let current;

/** @param {HTMLAnchorElement | undefined} cell */
const panelOf = (cell) => cell && document.getElementById(cell.hash.slice(1));

const visibleCells = () => cells.filter((cell) => !cell.closest("tr")?.hidden);

/**
 * Shows a trial, and makes its cell the one stop that Tab has in all the grids.
 * @param {HTMLAnchorElement | undefined} cell
 */
function choose(cell) {
  if (!cell) return;
  panelOf(current)?.classList.remove("chosen");
  current?.removeAttribute("aria-current");
  current?.setAttribute("tabindex", "-1");
  current = cell;
  cell.setAttribute("aria-current", "true");
  cell.tabIndex = 0;
  panelOf(cell)?.classList.add("chosen");
  document.querySelector("aside")?.scrollTo(0, 0);
}

/**
 * The cell in the same place in the row above or below.
 * @param {HTMLAnchorElement} cell
 * @param {number} step
 */
function across(cell, step) {
  const filled = rows.filter((row) => !row.hidden && row.querySelector("a"));
  const index = filled.findIndex((row) => row.contains(cell));
  const column = [...filled[index].querySelectorAll("a")].indexOf(cell);
  const others = [...(filled[index + step]?.querySelectorAll("a") ?? [])];
  return others[column] ?? others.at(-1);
}

/**
 * Where a key leads from the current cell. Arrows are left to the browser outside the grids.
 * @param {string} key
 */
function destination(key) {
  if (!current) return undefined;
  const visible = visibleCells();
  const index = visible.indexOf(current);
  if (key === "Escape") return current;
  if (key === "n") {
    const onward = [...visible.slice(index + 1), ...visible];
    return onward.find((cell) => cell.matches(TROUBLE));
  }
  if (document.activeElement !== current) return undefined;
  switch (key) {
    case "ArrowLeft": return visible[index - 1];
    case "ArrowRight": return visible[index + 1];
    case "ArrowUp": return across(current, -1);
    case "ArrowDown": return across(current, 1);
    case "Home": return visible[0];
    case "End": return visible.at(-1);
    default: return undefined;
  }
}

function narrow() {
  const words = filter.value.trim().toLowerCase();
  for (const row of rows) {
    const isNamed = row.querySelector("th")?.textContent?.toLowerCase().includes(words);
    const isFine = row.dataset.verdict === "green" && !row.querySelector(TROUBLE);
    row.hidden = !isNamed || (trouble.checked && isFine);
  }
  if (current?.closest("tr")?.hidden) choose(visibleCells()[0]);
}

const addressed = () => cells.find((cell) => cell.hash === location.hash);

document.addEventListener("keydown", (event) => {
  const isTyping = event.target === filter && event.key !== "Escape";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const next = destination(event.key);
  if (!next && event.key !== "/") return;
  event.preventDefault();
  choose(next);
  (next ?? filter).focus();
});

// A click leaves the focus in the grid, for the arrows. Enter moves it to the trial, to read.
document.addEventListener("click", (event) => {
  const cell = cells.find((one) => one === event.target);
  if (!cell) return;
  event.preventDefault();
  choose(cell);
  history.replaceState(null, "", cell.hash);
  const isStacked = getComputedStyle(document.body).display !== "grid";
  (event.detail === 0 || isStacked ? panelOf(cell) : cell)?.focus();
});

addEventListener("hashchange", () => choose(addressed()));
filter.addEventListener("input", narrow);
trouble.addEventListener("change", narrow);

document.body.classList.add("scripted");
document.getElementById("tools")?.removeAttribute("hidden");
for (const cell of cells) cell.tabIndex = -1;
const telling = ['[data-verdict="red"] .fail', TROUBLE, "a"];
choose(addressed() ?? telling.flatMap((kind) => cells.find((cell) => cell.matches(kind)) ?? [])[0]);
