// @ts-check
"use strict";

/**
 * @typedef {[line: number, name: string, layout: number]} Tensor
 * @typedef {[line: number, kind: string, tensor: string, layouts: number[]]} Collective
 * @typedef {{line: number, value?: string, top?: number}} Place The chosen line, its only tensor to draw, and the scroll.
 * @typedef {{lines: string[], layouts: string[], tensors: Tensor[], collectives: Collective[]}} Source
 */

/** In pixels, as in the style sheet. */
const LINE_HEIGHT = 20;
/** Browsers cut off taller elements, so a longer source scrolls faster instead. */
const MOST_HEIGHT = 8_000_000;
const MOST_PICTURES = 6;
/** A row has no room for more characters. The chosen line is shown whole below. */
const MOST_SHOWN = 400;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Source} */
const source = JSON.parse(byId("data").textContent ?? "");
const tensorsAt = byLine(source.tensors);
const collectivesAt = byLine(source.collectives);
const [view, lines] = [byId("source"), byId("lines")];
const height = Math.min(source.lines.length * LINE_HEIGHT, MOST_HEIGHT);
/** @type {Place} */
let place = { line: 0 };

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
    line === place.line ? "line selected" : "line",
    element("span", "line-number", String(line)),
    element("span", "text", source.lines[line - 1].slice(0, MOST_SHOWN)),
    ...kinds.map((kind) => element("span", "kind", kind)),
    ...(layout ? [element("span", "layout", layout)] : []),
  );
  row.dataset.line = String(line);
  row.id = `row-${line}`;
  row.setAttribute("role", "option");
  row.setAttribute("aria-selected", String(line === place.line));
  return row;
}

function showLines() {
  const top = view.scrollTop * speed();
  const first = Math.floor(top / LINE_HEIGHT);
  const count = Math.min(Math.ceil(view.clientHeight / LINE_HEIGHT) + 1, source.lines.length - first);
  lines.style.paddingTop = `${Math.max(0, view.scrollTop - (top % LINE_HEIGHT))}px`;
  lines.replaceChildren(...Array.from({ length: count }, (_, index) => sourceLine(first + index + 1)));
}

/**
 * @param {string} text A line of the source.
 * @param {[title: string, layout: number][]} pictures
 */
function showDetails(text, pictures) {
  const panels = pictures.slice(0, MOST_PICTURES).map(([title, layout]) => {
    const template = /** @type {HTMLTemplateElement} */ (byId(`layout-${layout}`));
    return element("div", "", element("h3", "", title), template.content.cloneNode(true));
  });
  if (pictures.length === 0) panels.push(element("p", "faint", "Choose a line with a layout to see its tensors on the grid."));
  if (pictures.length > MOST_PICTURES) {
    panels.push(element("p", "faint", `And ${pictures.length - MOST_PICTURES} more. Find one by its name to draw it.`));
  }
  byId("pictures").replaceChildren(...(text ? [element("code", "", text)] : []), ...panels);
  byId("pictures").scrollTop = 0;
}

/**
 * Shows a place. Unless it says how far the source is scrolled, its line comes to the middle.
 * @param {Place} next
 */
function show(next) {
  const { line, value } = (place = { ...next, line: Math.min(next.line, source.lines.length) });
  /** @type {Map<string, [string, number]>} */
  const pictures = new Map();
  /** @type {(name: string, words: string, layout: number) => void} */
  const add = (name, words, layout) => {
    if (value === undefined || value === `%${name}`) pictures.set(`${layout} ${name}${words}`, [`%${name}${words}`, layout]);
  };
  for (const [, kind, tensor, layouts] of collectivesAt.get(line) ?? []) {
    layouts.forEach((layout, end) => add(tensor, ` ${end === 0 ? "before" : "after"} ${kind}`, layout));
  }
  for (const [, name, layout] of tensorsAt.get(line) ?? []) add(name, "", layout);
  showDetails(source.lines[line - 1]?.trim() ?? "", [...pictures.values()]);
  view.scrollTop = place.top ?? ((line - 0.5) * LINE_HEIGHT - view.clientHeight / 2) / speed();
  view.setAttribute("aria-activedescendant", `row-${line}`);
  showLines();
}

/** Lets Back return to what is shown now. */
function remember() {
  history.replaceState({ ...place, top: view.scrollTop }, "");
}

/** In a narrow window the source is below the tables. */
function reveal() {
  view.parentElement?.scrollIntoView({ block: "nearest" });
}

/**
 * Shows a place, and gives it an address.
 * @param {Place} next
 * @param {boolean} isStep Whether it is so small a move that Back should pass over it.
 */
function choose(next, isStep = false) {
  const isNew = !isStep && (next.line !== lineOf(location.hash) || next.value !== place.value);
  if (isNew) remember();
  show(next);
  history[isNew ? "pushState" : "replaceState"]({ ...place, top: view.scrollTop }, "", `#L${place.line}`);
  reveal();
}

/** Shows what the history has for the address, or else its line. */
function followAddress() {
  const line = lineOf(location.hash);
  const first = lineOf(document.querySelector("#value a, #collectives a")?.getAttribute("href"));
  show(history.state ?? { line: line || first });
  if (line > 0 && !history.state) reveal();
  remember();
}

/**
 * The line that a fragment such as `#L7` names, or 0.
 * @param {string | null | undefined} fragment
 */
function lineOf(fragment) {
  return Number(/^#L(\d+)$/.exec(fragment ?? "")?.[1] ?? 0);
}

/**
 * The line with this number, or else the next that defines this value, or else the next with this text.
 * @param {string} query
 * @returns {Place | undefined}
 */
function find(query) {
  if (/^\d+$/.test(query)) return Number(query) > 0 ? { line: Math.min(Number(query), source.lines.length) } : undefined;
  /** @type {(test: (text: string) => boolean) => number[]} */
  const linesWith = (test) => source.lines.flatMap((text, index) => (test(text) ? [index + 1] : []));
  // The report has the tensors of the functions that are called. The text has the other values too.
  const isName = /^%[\w$.#-]+$/.test(query);
  const pattern = isName ? new RegExp(`${query.replace(/[$.]/g, "\\$&")}(:| =)`) : undefined;
  const tensors = source.tensors.filter((tensor) => `%${tensor[1]}` === query).map((tensor) => tensor[0]);
  const defining = [...tensors, ...linesWith((text) => pattern?.test(text) ?? false)].sort((a, b) => a - b);
  const found = defining.length > 0 ? defining : linesWith((text) => text.includes(query));
  const line = found.find((line) => line > place.line) ?? found[0];
  return line ? { line, value: tensors.includes(line) ? query : undefined } : undefined;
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
  const mark = /** @type {HTMLElement | null} */ (target.closest("[data-line]"));
  if (head) sortBy(head);
  if (linked && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    choose({ line: linked });
  }
  if (mark && getSelection()?.isCollapsed) {
    choose({ line: Number(mark.dataset.line), top: view.contains(mark) ? view.scrollTop : undefined });
  }
  if (target.dataset.layout) {
    showDetails("", [["Layout", Number(target.dataset.layout)]]);
    reveal();
  }
});

view.addEventListener("keydown", (event) => {
  const page = Math.floor(view.clientHeight / LINE_HEIGHT) - 1;
  /** @type {Record<string, number | undefined>} */
  const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
  const move = moves[event.key];
  if (move === undefined || event.altKey) return;
  event.preventDefault();
  const line = Math.max(1, Math.min(place.line + move, source.lines.length));
  const [least, most] = [line * LINE_HEIGHT - view.clientHeight, (line - 1) * LINE_HEIGHT].map((top) => top / speed());
  choose({ line, top: Math.max(least, Math.min(view.scrollTop, most)) }, true);
});

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("find").querySelector("input"));
  const found = find(input.value.trim());
  input.setAttribute("aria-invalid", String(found === undefined));
  if (found) choose(found);
});

lines.style.height = `${height}px`;
view.addEventListener("scroll", showLines);
view.addEventListener("scrollend", remember);
addEventListener("resize", showLines);
addEventListener("popstate", followAddress);
document.querySelector("#collectives th")?.setAttribute("aria-sort", "descending");
followAddress();
