const tip = document.getElementById("tip");

// The cell of the Gantt chart's row that lies under the pointer.
function cellText(row, x) {
  const chart = row.parentNode.dataset, box = row.getBoundingClientRect(), cells = row.dataset.cells.split(" ");
  const i = Math.max(0, Math.min(Math.floor((x - box.left) / box.width * chart.span), cells.length - 1));
  const [busy, job, drain, out] = cells[i].split(",").map(Number);
  return [
    row.dataset.tip + ", " + chart.times.split("\n")[i], chart.jobs.split("\n")[job], busy + "% allocated",
    drain && drain + "% drain", out && out + "% out of service",
  ].filter(Boolean).join("\n");
}

document.addEventListener("mousemove", (event) => {
  const data = event.target.dataset;
  const text = data?.cells ? cellText(event.target, event.clientX) : data?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 8) + "px";
  tip.style.top = Math.max(event.clientY - tip.offsetHeight - 10, 4) + "px";
});

// A click on a column's name sorts its table, and another reverses the order. Empty cells stay last.
document.addEventListener("click", (event) => {
  const head = event.target.closest("th");
  if (!head) return;
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = head.closest("table").tBodies[0], names = new Intl.Collator("en", { numeric: true });
  const isEmpty = (cell) => !cell || cell.textContent === "-";
  body.append(...[...body.rows].sort((rowA, rowB) => {
    const a = rowA.cells[head.cellIndex], b = rowB.cells[head.cellIndex];
    if (isEmpty(a) || isEmpty(b)) return isEmpty(a) - isEmpty(b);
    if (a.dataset.value && b.dataset.value) return sign * (a.dataset.value - b.dataset.value);
    return sign * names.compare(a.textContent, b.textContent);
  }));
});
