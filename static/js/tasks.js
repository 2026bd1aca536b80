// Lists of tasks: moving through rows, selecting for a batch edit, and the board.
import { isPageKey, neighbour, on } from "./dom.js";
import { post } from "./forms.js";
import { refresh } from "./pages.js";

const boxes = () => [...document.querySelectorAll(".pick")];
let lastPicked;

function pick(all, isPicked) {
  for (const box of all) {
    box.checked = isPicked;
    box.toggleAttribute("data-touched", isPicked);
  }
  showCount();
}

function showCount() {
  const count = document.getElementById("batch-count");
  if (count) count.textContent = new Set(boxes().filter((box) => box.checked).map((box) => box.value)).size;
}

function moveCard(card, column) {
  post(card.dataset.url, { status: column.dataset.status }).then(refresh); // A refused move goes back.
}

on("click", ".pick", (box, { shiftKey }) => {
  const ends = [boxes().indexOf(lastPicked), boxes().indexOf(box)];
  pick(shiftKey && ends[0] >= 0 ? boxes().slice(Math.min(...ends), Math.max(...ends) + 1) : [box], box.checked);
  lastPicked = box;
});
on("click", "#pick-all", () => pick(boxes(), true));
on("click", "#pick-none", () => pick(boxes(), false));
on("saved", "#batch", () => pick(boxes(), false));
on("sorted", ".card", (card) => moveCard(card, card.parentElement));
document.addEventListener("refreshed", showCount);

document.addEventListener("keydown", (event) => {
  const rows = [...document.querySelectorAll("main [data-row]")];
  const leavesSearch = event.key === "ArrowDown" && event.target.matches("main [type=search]");
  if (!rows.length || !(isPageKey(event) || leavesSearch)) return;
  const row = event.target.closest(".task-row, .card");
  const down = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const across = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (down) neighbour(rows, row?.querySelector("[data-row]") ?? event.target, down).focus();
  else if (event.key === "x") row?.querySelector(".pick")?.click();
  else if (across && event.shiftKey && row?.matches(".card")) {
    const columns = [...document.querySelectorAll(".cards")];
    const column = columns[columns.indexOf(row.parentElement) + across];
    if (!column) return;
    column.prepend(row);
    row.querySelector("[data-row]").focus();
    moveCard(row, column);
  } else return;
  event.preventDefault();
});
on("keydown", ".task-list", (_, { key }) => key === "Escape" && !document.querySelector(".menu[open]") && pick(boxes(), false));
