"use strict";

const values = (cell) => [Number(cell.dataset.before), Number(cell.dataset.after)];

function sortKey(cell) {
  if (cell.classList.contains("text")) return cell.textContent;
  if (!cell.dataset.before) return Number(cell.textContent);
  const [before, after] = values(cell);
  return before === after ? 0 : after / before - 1;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => sign * ((a > b) - (a < b)));
  body.replaceChildren(...keyed.map(([, row]) => row));
}

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Both axes are logarithmic, so that small shaders show beside large ones.
function plot(svg, cells) {
  const [left, right, top, bottom] = [70, 540, 15, 395];
  const all = cells.flatMap(values);
  const [low, high] = [Math.log1p(Math.min(...all)) - 0.1, Math.log1p(Math.max(...all)) + 0.1];
  const share = (value) => (Math.log1p(value) - low) / (high - low);
  const x = (value) => left + share(value) * (right - left);
  const y = (value) => bottom - share(value) * (bottom - top);
  svg.replaceChildren();
  const round = (value) => Math.round(value.toPrecision(high - low > 1 ? 2 : 3));
  const ticks = [0.1, 0.3, 0.5, 0.7, 0.9].map((step) => round(Math.expm1(low + step * (high - low))));
  for (const tick of new Set(ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1))) {
    draw(svg, "line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom });
    draw(svg, "line", { x1: left, x2: right, y1: y(tick), y2: y(tick) });
    draw(svg, "text", { x: x(tick), y: bottom + 16 }, tick);
    draw(svg, "text", { x: left - 24, y: y(tick) + 4 }, tick);
  }
  draw(svg, "line", { class: "diagonal", x1: left, y1: bottom, x2: right, y2: top });
  draw(svg, "text", { x: (left + right) / 2, y: bottom + 36 }, "Before (log scale)");
  draw(svg, "text", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, "After");
  for (const cell of cells) {
    const [before, after] = values(cell);
    const point = draw(svg, "circle", { class: cell.className, cx: x(before), cy: y(after), r: cell.className ? 4 : 2 });
    draw(point, "title", {}, `${cell.parentNode.cells[0].textContent}: ${before} → ${after}`);
  }
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

const section = document.querySelector("#plot");
const choice = section.querySelector("select");
const column = (index) => [...document.querySelectorAll(`#plotted td:nth-child(${Number(index) + 1})[data-before]`)];
for (const { cellIndex, textContent } of document.querySelectorAll("#plotted th")) {
  if (column(cellIndex).length > 0) choice.add(new Option(textContent, cellIndex, false, textContent === "Instrs"));
}
if (choice.length > 0) {
  choice.onchange = () => plot(section.querySelector("svg"), column(choice.value));
  choice.onchange();
  section.hidden = false;
}
