// Sorts the heat map of languages, with the chart following it, and shows one measure at a time.

export function start({ element }) {
  element.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-show], button[data-sort]");
    if (!button) return;
    if ("show" in button.dataset) showMeasure(element, button);
    else chooseColumn(button.closest("th"));
    sort(element);
  });
}

function showMeasure(element, chosen) {
  for (const button of element.querySelectorAll("[data-show]")) button.ariaPressed = button === chosen;
  for (const part of element.querySelectorAll("[data-measure]")) {
    part.hidden = part.dataset.measure !== chosen.dataset.show;
  }
}

function chooseColumn(header) {
  const order = header.ariaSort === "ascending" ? "descending" : "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = other === header ? order : null;
}

function sort(element) {
  const header = element.querySelector("th[aria-sort]");
  if (!header) return;
  const body = element.querySelector("tbody");
  const sign = header.ariaSort === "ascending" ? 1 : -1;
  const cell = (row) => row.cells[header.cellIndex];
  const value = (row) => Number(cell(row).querySelector("[data-measure]:not([hidden])").dataset.value);
  const byName = (a, b) => sign * cell(a).textContent.localeCompare(cell(b).textContent);
  // A flagged count is too low, so it must not come first among the cheapest.
  const unranked = (row) => cell(row).querySelector("[data-flagged]") !== null && !showsUnknowns(element);
  const byValue = (a, b) => unranked(a) - unranked(b) || sign * (value(a) - value(b));
  const rows = [...body.rows].sort(header.cellIndex ? byValue : byName);
  body.append(...rows);
  const chart = element.querySelector(".cmp-chart");
  chart.append(...rows.map((row) => chart.querySelector(`[data-language="${row.dataset.language}"]`)));
}

function showsUnknowns(element) {
  return element.querySelector('[aria-pressed="true"]').dataset.show === "unknown_ratio";
}
