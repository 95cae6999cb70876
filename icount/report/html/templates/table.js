// The table of cases: sorting, filtering, and the details that open under a row.

const table = document.getElementById("cases");
const headings = [...table.tHead.rows[0].cells];
const [filter, order, more, count, unknown] = ["filter", "order", "more", "count", "unknown"].map(
  (id) => document.getElementById(id),
);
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
let shown = [];
let current = cases[0]; // where Tab enters the rows
let opened = []; // the latest last
let limit = Number(table.dataset.first);

function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

function select(one) {
  current = one;
  tabStop(shown.map((other) => other.button), one?.button);
}

function refresh() {
  const states = stateButtons.filter(isPressed).map((button) => button.value);
  const words = filter.value.toLowerCase().split(/\s+/);
  const matching = sorted.filter(
    (one) =>
      (!states.length || states.includes(one.row.dataset.state)) &&
      words.every((word) => one.words.includes(word)),
  );
  shown = matching.slice(0, limit);
  const visible = new Set(shown);
  for (const one of cases) {
    one.row.hidden = !visible.has(one);
    if (one.details) one.details.hidden = one.row.hidden;
  }
  select(visible.has(current) ? current : shown[0]);
  const which = matching.length < cases.length ? "matching cases" : "cases";
  count.textContent = matching.length
    ? `Showing ${amount(shown.length)} of ${amount(matching.length)} ${which}. Open one for details.`
    : "No case matches.";
  more.hidden = shown.length === matching.length;
}

function sortKey(cell) {
  return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent || null;
}

// Figures start with the largest, and names from A. An empty cell comes last either way.
function sortBy(heading) {
  const keys = cases.map((one) => sortKey(one.row.cells[heading.cellIndex]));
  const numeric = keys.some((key) => typeof key === "number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  order.value = heading.cellIndex;
  sorted = [...cases].sort((first, second) => {
    const [a, b] = [keys[first.place], keys[second.place]];
    if (a === null || b === null) return (a === null) - (b === null);
    return (descending ? -1 : 1) * (numeric ? a - b : byName(a, b));
  });
  for (const one of sorted) table.tBodies[0].append(...[one.row, one.details].filter(Boolean));
  refresh();
}

function expand(one) {
  opened = [...opened.filter((other) => other !== one), one];
  if (one.details) return;
  one.details = Object.assign(document.createElement("tr"), { className: "opened" });
  const cell = Object.assign(one.details.insertCell(), { colSpan: headings.length });
  cell.appendChild(document.createElement("div")).innerHTML = sources[one.place].textContent;
  one.row.after(one.details);
  cell.querySelectorAll(".flame").forEach(startFlame);
  cell.addEventListener("focusin", () => select(one));
  onKeys(cell, { Escape: () => one.button.focus() });
  mark(one);
}

function collapse(one) {
  opened = opened.filter((other) => other !== one);
  one.details?.remove();
  one.details = null;
  mark(one);
}

function mark(one) {
  one.button.setAttribute("aria-expanded", Boolean(one.details));
  one.row.classList.toggle("open", Boolean(one.details));
}

function setOpen(one, wanted) {
  (wanted ? expand : collapse)(one);
  unknown.hidden = true;
  history.replaceState(null, "", opened.length ? linkTo(opened.at(-1)) : location.href.split("#")[0]);
}

// As the id is printed, where an address can hold that.
function linkTo(one) {
  return LINK + encodeURI(one.name).replace(/%5B|%5D/g, decodeURIComponent).replaceAll("#", "%23");
}

// A browser encodes some characters of what was typed, and leaves a lone % as it is.
function decoded(text) {
  const bytes = (run) => Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16));
  return text.replace(/(%[0-9a-f]{2})+/gi, (run) => new TextDecoder().decode(bytes(run)));
}

function followLink() {
  unknown.hidden = true;
  if (!location.hash.startsWith(LINK)) return;
  const typed = location.hash.slice(LINK.length);
  const one = [decoded(typed), typed].map((name) => cases.find((c) => c.name === name)).find(Boolean);
  if (!one) {
    unknown.textContent = `This report has no case named “${decoded(typed)}”.`;
    unknown.hidden = false;
    scrollTo(0, 0);
    return;
  }
  expand(one);
  if (one.row.hidden) {
    for (const button of stateButtons) button.setAttribute("aria-pressed", false);
    filter.value = "";
    limit = Math.max(limit, sorted.indexOf(one) + 1);
    refresh();
  }
  one.button.focus({ preventScroll: true });
  if (one !== shown[0] || scrollY) one.row.scrollIntoView();
}

function showAll() {
  const next = shown.length;
  limit = Infinity;
  refresh();
  shown[next].button.focus({ preventScroll: true });
}

function moveBy(step) {
  beside(shown, current, step).button.focus();
}

for (const one of cases) {
  one.row.onclick = () => setOpen(one, !one.details);
  one.button.onfocus = () => select(one);
}
onKeys(table.tBodies[0], {
  ArrowDown: () => (current === shown.at(-1) && !more.hidden ? showAll() : moveBy(1)),
  ArrowUp: () => moveBy(-1),
  Home: () => moveBy(-Infinity),
  End: () => moveBy(Infinity),
  ArrowRight: () => {
    if (current.details) current.details.querySelector('.frames [tabindex="0"]')?.focus();
    else setOpen(current, true);
  },
  ArrowLeft: () => setOpen(current, false),
}, ".name");
for (const heading of headings) {
  heading.onclick = () => sortBy(heading);
  order.add(new Option(heading.firstChild.getAttribute("aria-label") ?? heading.textContent, heading.cellIndex));
}
order.options[0].disabled = true;
order.onchange = () => sortBy(headings[order.value]);
for (const button of stateButtons) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    refresh();
  };
}
asOneStop(headings.map((heading) => heading.firstChild));
asOneStop(stateButtons);
filter.oninput = refresh;
for (const above of [filter, table.tHead]) onKeys(above, { ArrowDown: () => shown[0]?.button.focus() });
more.onclick = showAll;
window.onhashchange = followLink;

refresh();
followLink();
// Details would push a second regression out of sight.
const urgent = cases.filter((one) => ["regressed", "failed"].includes(one.row.dataset.state));
if (!location.hash && (urgent.length === 1 || cases.length === 1)) setOpen(urgent[0] ?? cases[0], true);
