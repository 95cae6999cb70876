// The table of cases: sorting, filtering, and the details that open under a row.

const table = document.getElementById("cases");
const headings = [...table.tHead.rows[0].cells];
const [filter, more, count] = ["filter", "more", "count"].map((id) => document.getElementById(id));
const stateButtons = [...document.querySelectorAll("#states button")];
const sources = document.querySelectorAll("script.details");
const byName = new Intl.Collator("en", { numeric: true }).compare;
const LINK = "#case=";

const cases = [...table.tBodies[0].rows].map((row, place) => {
  const button = row.querySelector(".name");
  const name = button.textContent;
  const words = `${name} ${row.dataset.causes}`.toLowerCase();
  return { row, place, button, name, words, details: null };
});
let sorted = cases;
let limit = Number(table.dataset.first);

function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

function refresh() {
  const states = stateButtons.filter(isPressed).map((button) => button.value);
  const words = filter.value.toLowerCase().split(/\s+/);
  const matching = sorted.filter(
    (one) =>
      (!states.length || states.includes(one.row.dataset.state)) &&
      words.every((word) => one.words.includes(word)),
  );
  const shown = new Set(matching.slice(0, limit));
  for (const one of cases) {
    one.row.hidden = !shown.has(one);
    if (one.details) one.details.hidden = one.row.hidden;
  }
  const which = matching.length < cases.length ? "matching cases" : "cases";
  count.textContent = matching.length
    ? `Showing ${amount(shown.size)} of ${amount(matching.length)} ${which}. Click one for details.`
    : "No case matches.";
  more.hidden = shown.size === matching.length;
}

function sortKey(cell) {
  return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent || null;
}

// Figures start with the largest, and names from A. An empty cell comes last either way.
function sortBy(heading) {
  const keys = cases.map((one) => sortKey(one.row.cells[heading.cellIndex]));
  const numeric = keys.some((key) => typeof key === "number");
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : numeric;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  sorted = [...cases].sort((first, second) => {
    const [a, b] = [keys[first.place], keys[second.place]];
    if (a === null || b === null) return (a === null) - (b === null);
    return (descending ? -1 : 1) * (numeric ? a - b : byName(a, b));
  });
  for (const one of sorted) table.tBodies[0].append(...[one.row, one.details].filter(Boolean));
  refresh();
}

function toggle(one) {
  one.button.setAttribute("aria-expanded", !one.details);
  one.row.classList.toggle("open", !one.details);
  if (one.details) {
    one.details.remove();
    one.details = null;
    return;
  }
  one.details = Object.assign(document.createElement("tr"), { className: "opened" });
  const cell = Object.assign(one.details.insertCell(), { colSpan: headings.length });
  cell.appendChild(document.createElement("div")).innerHTML = sources[one.place].textContent;
  one.row.after(one.details);
  cell.querySelectorAll(".flame").forEach(startFlame);
}

function linkTo(one) {
  return LINK + encodeURIComponent(one.name).replaceAll("'", "%27");
}

function followLink() {
  const one = location.hash.startsWith(LINK) && cases.find((c) => linkTo(c) === location.hash);
  if (!one) return false;
  if (!one.details) toggle(one);
  if (one.row.hidden) {
    for (const button of stateButtons) button.setAttribute("aria-pressed", false);
    filter.value = "";
    limit = Math.max(limit, sorted.indexOf(one) + 1);
    refresh();
  }
  one.row.scrollIntoView();
  return true;
}

for (const one of cases) {
  one.row.onclick = () => {
    toggle(one);
    if (one.details) history.replaceState(null, "", linkTo(one));
  };
}
for (const heading of headings) heading.onclick = () => sortBy(heading);
for (const button of stateButtons) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    refresh();
  };
}
filter.oninput = refresh;
more.onclick = () => {
  limit = Infinity;
  refresh();
};
window.onhashchange = followLink;

refresh();
// The first case is the worst, which is what a reader came for.
if (!followLink() && cases.length && cases[0].row.dataset.state !== "unchanged") toggle(cases[0]);
