// The Stack page's keys, dragging, filter and clock.
import { isPageKey, neighbour, on } from "./dom.js";
import { post } from "./forms.js";
import { refresh } from "./pages.js";

const field = () => document.getElementById("stack-line");
const rows = () => [...document.querySelectorAll("#stack > .stack-row")];
const selected = () => document.querySelector("#stack > [data-selected]");
const move = (row, where) => post(`/stack/${row.dataset.entry}/move`, where).then(refresh);

let place = "top";

const ACTIONS = {
  promote: (row) => move(row, {}),
  remove(row) {
    if (row === selected()) select(row.nextElementSibling ?? row.previousElementSibling);
    post(`/stack/${row.dataset.entry}/remove`);
  },
};
const KEYS = {
  ArrowLeft: (row) => shift(row, -1),
  ArrowRight: (row) => shift(row, 1),
  Home: ACTIONS.promote,
  "/": ACTIONS.promote,
  Delete: ACTIONS.remove,
  // What a Mac's delete key sends. With a filter typed, it is meant for that.
  Backspace: (row) => (field().value ? field().focus() : ACTIONS.remove(row)),
  o: (row) => row.querySelector("[data-does=open]").click(),
  s: (row) => row.querySelector("[data-does=status]").click(),
};

/** Under a filter it goes past the next row that shows. */
function shift(row, steps) {
  if (!field().value.trim()) return move(row, { steps });
  const other = steps < 0 ? row.previousElementSibling : row.nextElementSibling;
  if (other) move(row, { [steps < 0 ? "above" : "below"]: other.dataset.entry });
}

/** The field is cleared at once, for the next line. One that is refused comes back. */
async function push(position) {
  const line = field().value;
  field().value = "";
  filter("");
  if (!(await post(field().form.action, { line, position })) && field()) field().value ||= line;
}

function select(row) {
  for (const each of rows()) each.toggleAttribute("data-selected", each === row);
  row?.focus();
}

function filter(words) {
  history.replaceState(history.state, "", words.trim() ? `?q=${encodeURIComponent(words)}` : location.pathname);
  refresh();
}

function handle(event) {
  const { key, target, shiftKey } = event;
  const isInField = target === field();
  if (!isInField && (!isPageKey(event) || target.closest(".sidebar"))) return false;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) select(neighbour(rows(), isInField ? null : selected(), step));
  else if (key === "Escape") {
    select(null);
    field().value = "";
    field().blur();
    filter("");
  } else if (key === "Enter" && !target.matches("a, button, summary")) {
    // Outside the field it only goes there, and Shift counts for the Enter that follows.
    if (shiftKey || !isInField) place = shiftKey ? "next" : "top";
    if (isInField && field().value.trim()) {
      push(place);
      place = "top";
    }
    field().focus();
  } else if (isInField) return false;
  else if (/^\d$/.test(key)) select(rows()[key]);
  else if (event.repeat && ["Delete", "Backspace"].includes(key)) return true; // The next row has taken its place.
  else if (Object.hasOwn(KEYS, key) && selected()) KEYS[key](selected());
  else return false;
  return true;
}

// Before the general shortcuts, but after a waiting “g”, whose next key is not ours.
let previousKey;
document.addEventListener(
  "keydown",
  (event) => {
    if (field() && (previousKey !== "g" || event.target === field()) && handle(event)) event.preventDefault();
    previousKey = event.target === field() ? "" : event.key;
  },
  true,
);
on("input", "#stack-line", ({ value }) => filter(value));
on("click", "#stack > .stack-row", (row, { target }) => {
  const does = target.closest("[data-does]")?.dataset.does;
  if (does) ACTIONS[does]?.(row);
  else select(row);
});
on("sorted", "#stack > .stack-row", (row) => {
  const [above, below] = [row.nextElementSibling, row.previousElementSibling];
  move(row, above ? { above: above.dataset.entry } : { below: below.dataset.entry });
});

setInterval(() => {
  const clock = document.querySelector("[data-ticking]");
  if (!clock) return;
  const seconds = clock.textContent.split(":").reduce((sum, part) => sum * 60 + Number(part), 0) + 1;
  const pad = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  clock.textContent = `${Math.floor(seconds / 3600)}:${pad(seconds / 60)}:${pad(seconds)}`;
}, 1000);
