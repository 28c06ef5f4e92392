// Sorts the rows of each `table.sortable` by the column whose heading is pressed.

import { el } from "foreact/dom.js";

const EMPTY = "–";
const words = new Intl.Collator(undefined, { numeric: true });

/**
 * @param {string} one
 * @param {string} other
 */
function compare(one, other) {
  const [a, b] = [one, other].map((text) => Number.parseFloat(text.replaceAll(",", "")));
  return a - b || words.compare(one, other);
}

/**
 * Empty cells come last, whichever the direction.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const cell of table.tHead.rows[0].cells) cell.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const [body] = table.tBodies;
  const rows = [...body.rows].map((row) => ({
    row,
    text: row.cells[heading.cellIndex].textContent,
  }));
  const isEmpty = ({ text }) => Number(text === EMPTY);
  rows.sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a.text, b.text));
  body.append(...rows.map(({ row }) => row));
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = el("button", { type: "button" }, ...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}
