// Sortable tables, and tabs.
/* global element */
/* exported keepInView, makeSortable, makeTabs */

// Gives each cell the heading of its column, which a card shows in place of the table's head.
function labelCells(table) {
  const [upper, lower] = [...table.tHead.rows].map((row) => [...row.cells]);
  const labels = upper.flatMap((heading) =>
    heading.colSpan > 1
      ? lower
          .splice(0, heading.colSpan)
          .map((part) => `${heading.textContent}: ${part.textContent}`)
      : [heading.textContent],
  );
  for (const cell of table.querySelectorAll("tbody td"))
    cell.dataset.label = labels[cell.cellIndex];
}

// A table that is too wide for its place becomes a card for each row.
function keepInView(table) {
  labelCells(table);
  const fit = () => {
    table.classList.remove("cards");
    table.classList.toggle("cards", table.offsetWidth > table.parentNode.clientWidth);
  };
  window.addEventListener("resize", fit);
  fit();
}

// A cell sorts by its data-value, its data-text or its own text: the first that it has.
function compareCells(a, b) {
  if (a.dataset.value && b.dataset.value) return a.dataset.value - b.dataset.value;
  const textOf = (cell) => cell.dataset.text || cell.textContent.trim();
  return textOf(a).localeCompare(textOf(b), "en", { numeric: true });
}

function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  if (rows.length < 2) return;

  function sortBy(heading) {
    const column = heading.cellIndex;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const sorted = [...rows].sort((a, b) => sign * compareCells(a.cells[column], b.cells[column]));
    table.tBodies[0].append(...sorted);
  }

  for (const heading of headings.filter((cell) => !cell.classList.contains("gauge"))) {
    const button = element("button", "", ...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}

// Without the script every panel shows, one below another.
function makeTabs(list) {
  const tabs = [...list.querySelectorAll("[role=tab]")];

  function choose(chosen) {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  }

  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", (event) => {
      const targets = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 };
      if (!(event.key in targets) || event.altKey) return;
      event.preventDefault();
      const next = tabs[(targets[event.key] + tabs.length) % tabs.length];
      choose(next);
      next.focus();
    });
  });
  choose(list.querySelector("[aria-selected=true]") || tabs[0]);
}
