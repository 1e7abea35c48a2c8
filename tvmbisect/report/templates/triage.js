// Sorts and filters the table. Its controls stay disabled where scripts do not run.
const table = document.getElementById("reports");
const rows = [...table.tBodies[0].rows];
const headers = [...table.tHead.rows[0].cells];
const search = document.querySelector(".filters input");
const statuses = [...document.querySelectorAll(".filters button")];
const { compare } = new Intl.Collator("en", { numeric: true });

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const chosen = statuses.filter((button) => button.getAttribute("aria-pressed") === "true");
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    const hasStatus = !chosen.length || chosen.some((button) => button.value === row.className);
    row.hidden = !(hasStatus && words.every((word) => text.includes(word)));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent =
    shown < rows.length ? `${shown} of ${rows.length}` : shown;
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = rows.map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: cell.dataset.key ?? cell.textContent.trim() };
  });
  // Empty cells go last in both directions.
  keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
  table.tBodies[0].append(...keyed.map(({ row }) => row));
}

for (const header of headers) header.addEventListener("click", () => sortBy(header));
for (const button of statuses) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filter();
  });
}
search.addEventListener("input", filter);
addEventListener("pageshow", filter); // going back restores what was typed
search.hidden = false;
for (const button of document.querySelectorAll("button")) button.disabled = false;
