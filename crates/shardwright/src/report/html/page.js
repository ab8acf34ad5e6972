// @ts-check
"use strict";

/**
 * @typedef {[line: number, name: string, layout: number]} Tensor
 * @typedef {[line: number, kind: string, tensor: string, layouts: number[]]} Collective
 * @typedef {{lines: string[], layouts: string[], tensors: Tensor[], collectives: Collective[]}} Source
 */

/** In pixels, as in the style sheet. */
const LINE_HEIGHT = 20;
/** Browsers cut off taller elements, so a longer source scrolls faster instead. */
const MOST_HEIGHT = 8_000_000;
const MOST_PICTURES = 6;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Source} */
const source = JSON.parse(byId("data").textContent ?? "");
const tensorsAt = byLine(source.tensors);
const collectivesAt = byLine(source.collectives);
const [view, lines] = [byId("source"), byId("lines")];
const height = Math.min(source.lines.length * LINE_HEIGHT, MOST_HEIGHT);
let selected = 0;

/**
 * @template {Tensor | Collective} T
 * @param {T[]} entries
 * @returns {Map<number, T[]>}
 */
function byLine(entries) {
  const map = new Map();
  for (const entry of entries) {
    if (!map.has(entry[0])) map.set(entry[0], []);
    map.get(entry[0]).push(entry);
  }
  return map;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** How many pixels of the source pass for each one that is scrolled. */
function speed() {
  const hidden = source.lines.length * LINE_HEIGHT - view.clientHeight;
  return height < MOST_HEIGHT ? 1 : hidden / (height - view.clientHeight);
}

/** @param {number} line */
function sourceLine(line) {
  const tensors = tensorsAt.get(line) ?? [];
  const layout = tensors.length > 2 ? `${tensors.length} tensors` : tensors.map((it) => source.layouts[it[2]]).join(" ");
  const kinds = [...new Set((collectivesAt.get(line) ?? []).map((it) => it[1]))];
  const row = element(
    "div",
    line === selected ? "line selected" : "line",
    element("span", "line-number", String(line)),
    element("span", "text", source.lines[line - 1]),
    ...kinds.map((kind) => element("span", "kind", kind)),
    ...(layout ? [element("span", "layout", layout)] : []),
  );
  row.dataset.line = String(line);
  row.title = source.lines[line - 1].trim();
  return row;
}

function showLines() {
  const top = view.scrollTop * speed();
  const first = Math.floor(top / LINE_HEIGHT);
  const count = Math.min(Math.ceil(view.clientHeight / LINE_HEIGHT) + 1, source.lines.length - first);
  lines.style.paddingTop = `${Math.max(0, view.scrollTop - (top % LINE_HEIGHT))}px`;
  lines.replaceChildren(...Array.from({ length: count }, (_, index) => sourceLine(first + index + 1)));
}

/** @param {[title: string, layout: number][]} pictures */
function showPictures(pictures) {
  const panels = pictures.slice(0, MOST_PICTURES).map(([title, layout]) => {
    const template = /** @type {HTMLTemplateElement} */ (byId(`layout-${layout}`));
    return element("div", "", element("h3", "", title), template.content.cloneNode(true));
  });
  const hint = element("p", "faint", "Choose a line with a layout to see its tensors on the grid.");
  byId("pictures").replaceChildren(...(panels.length > 0 ? panels : [hint]));
}

/** @param {number} line */
function select(line) {
  selected = line;
  /** @type {Map<string, [string, number]>} */
  const pictures = new Map();
  /** @type {(title: string, layout: number) => void} */
  const add = (title, layout) => void pictures.set(`${layout} ${title}`, [title, layout]);
  for (const [, kind, tensor, layouts] of collectivesAt.get(line) ?? []) {
    layouts.forEach((layout, end) => add(`%${tensor} ${end === 0 ? "before" : "after"} ${kind}`, layout));
  }
  for (const [, name, layout] of tensorsAt.get(line) ?? []) add(`%${name}`, layout);
  showPictures([...pictures.values()]);
  showLines();
}

/** @param {number} line */
function goTo(line) {
  view.scrollTop = ((line - 0.5) * LINE_HEIGHT - view.clientHeight / 2) / speed();
  select(line);
}

/**
 * The line that a fragment such as `#L7` names, or 0.
 * @param {string | null | undefined} fragment
 */
function lineOf(fragment) {
  return Number(/^#L(\d+)$/.exec(fragment ?? "")?.[1] ?? 0);
}

/**
 * The line with this number, the one that defines this value, or the next with this text; or 0.
 * @param {string} query
 */
function find(query) {
  if (/^\d+$/.test(query)) return Math.min(Number(query), source.lines.length);
  const defined = source.tensors.find((tensor) => `%${tensor[1]}` === query);
  const later = source.lines.findIndex((text, index) => index >= selected && text.includes(query));
  return defined?.[0] ?? 1 + (later >= 0 ? later : source.lines.findIndex((text) => text.includes(query)));
}

/** @param {HTMLTableCellElement} head */
function sortBy(head) {
  const body = /** @type {HTMLTableElement} */ (head.closest("table")).tBodies[0];
  const rows = [...body.rows].map((row) => ({ row, cell: row.cells[head.cellIndex] }));
  const order = head.getAttribute("aria-sort");
  const descends = order ? order === "ascending" : rows[0].cell.classList.contains("number");
  const collator = new Intl.Collator(undefined, { numeric: true });
  /** @type {(a: HTMLElement, b: HTMLElement) => number} */
  const compare = (a, b) =>
    a.dataset.key ? Number(a.dataset.key) - Number(b.dataset.key) : collator.compare(a.textContent ?? "", b.textContent ?? "");
  rows.sort((a, b) => (descends ? -1 : 1) * compare(a.cell, b.cell));
  rows.forEach(({ row }) => body.append(row));
  for (const other of head.parentElement?.children ?? []) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", descends ? "descending" : "ascending");
}

document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const head = /** @type {HTMLTableCellElement | null} */ (target.closest(".sortable th"));
  const linked = lineOf(target.closest("a")?.getAttribute("href"));
  const row = /** @type {HTMLElement | null} */ (target.closest(".line"));
  if (head) sortBy(head);
  if (linked) goTo(linked);
  if (target.dataset.layout) showPictures([["Layout", Number(target.dataset.layout)]]);
  if (row && getSelection()?.isCollapsed) select(Number(row.dataset.line));
  // In a narrow window the source is below the tables.
  if (linked || target.dataset.layout) view.parentElement?.scrollIntoView({ block: "nearest" });
});

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("find").querySelector("input"));
  const line = find(input.value.trim());
  input.setAttribute("aria-invalid", String(line === 0));
  if (line > 0) goTo(line);
});

lines.style.height = `${height}px`;
view.addEventListener("scroll", showLines);
addEventListener("resize", showLines);
addEventListener("hashchange", () => goTo(lineOf(location.hash)));
document.querySelector("#collectives th")?.setAttribute("aria-sort", "descending");
goTo(lineOf(location.hash) || lineOf(document.querySelector("#value a, #collectives a")?.getAttribute("href")));
