// Sorts the heat map of languages, with the chart following it, and shows one measure at a time.

export function start({ element }) {
  element.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button?.matches("[data-show]")) showMeasure(element, button);
    if (button?.matches("[data-sort]")) {
      const { cellIndex, ariaSort } = button.closest("th");
      const order = ariaSort === "ascending" ? "descending" : "ascending";
      for (const view of element.querySelectorAll("[data-measure]")) sort(view, cellIndex, order);
    }
  });
}

function showMeasure(element, chosen) {
  for (const button of element.querySelectorAll("[data-show]")) button.ariaPressed = button === chosen;
  for (const part of element.querySelectorAll("[data-measure]")) {
    part.hidden = part.dataset.measure !== chosen.dataset.show;
  }
}

function sort(view, column, order) {
  for (const th of view.querySelectorAll("thead th")) th.ariaSort = th.cellIndex === column ? order : null;
  const sign = order === "ascending" ? 1 : -1;
  const figures = (row) => row.cells[column].querySelector("[data-value]").dataset;
  // A flagged count is too low, so it must not come first among the cheapest.
  const unranked = (row) => "flagged" in figures(row) && view.dataset.measure !== "unknown_ratio";
  const byValue = (a, b) => unranked(a) - unranked(b) || sign * (figures(a).value - figures(b).value);
  const byName = (a, b) => sign * a.cells[0].textContent.localeCompare(b.cells[0].textContent);
  const body = view.querySelector("tbody");
  const rows = [...body.rows].sort(column ? byValue : byName);
  body.append(...rows);
  const chart = view.querySelector(".cmp-chart");
  chart.append(...rows.map((row) => chart.querySelector(`[data-language="${row.dataset.language}"]`)));
}
