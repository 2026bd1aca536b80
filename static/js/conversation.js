// The transcript: entries in order, following the end until the reader scrolls up.
import { morph, on } from "./dom.js";

// While following, older entries leave the page, so a tab's memory does not grow with a run.
const MOST_ENTRIES = 200;
const MOST_ENTRIES_WHILE_READING = 1000;
const NEAR_END = 48;
let isFollowing = true;

const transcript = () => document.getElementById("transcript");

function comesBefore({ dataset: left }, { dataset: right }) {
  return left.run === right.run ? Number(left.seq) < Number(right.seq) : left.place < right.place;
}

export function applyEntries(fragments) {
  if (!fragments.length) return;
  const template = document.createElement("template");
  template.innerHTML = fragments.join("");
  for (const entry of [...template.content.children]) {
    if (entry.matches(".run-footer")) followFooter(entry);
    const shown = document.getElementById(entry.id);
    if (shown) morph(shown, entry);
    else insert(entry);
  }
  trim(isFollowing ? MOST_ENTRIES : MOST_ENTRIES_WHILE_READING);
  keepAtEnd();
}

/** A footer tells the place of its whole run, which changes when it overtakes another, and whether it is undone. */
function followFooter(footer) {
  const entries = [...transcript().querySelectorAll(`:scope > [data-run="${footer.dataset.run}"]`)];
  for (const entry of entries) {
    entry.dataset.place = footer.dataset.place;
    entry.classList.toggle("is-undone", footer.matches(".is-undone"));
  }
  const isAmiss = (entry) => entry?.matches(".entry") && entry.nextElementSibling && comesBefore(entry.nextElementSibling, entry);
  if (!entries.some((entry) => isAmiss(entry) || isAmiss(entry.previousElementSibling))) return;
  for (const entry of entries) entry.remove();
  for (const entry of entries) insert(entry, true);
}

function insert(entry, isMoving = false) {
  let previous = transcript().lastElementChild;
  while (previous?.matches(".entry") && comesBefore(entry, previous)) previous = previous.previousElementSibling;
  if (previous?.matches(".earlier") && !isMoving) return; // It belongs to the part that is not loaded.
  if (previous) previous.after(entry);
  else transcript().prepend(entry);
  htmx.process(entry);
}

function trim(most) {
  const list = transcript();
  if (list.childElementCount <= most) return;
  while (list.childElementCount > most * 0.75 || list.firstElementChild.matches(".run-footer")) {
    list.firstElementChild.remove();
  }
  const { run, seq } = list.firstElementChild.dataset;
  const button = Object.assign(document.createElement("button"), {
    className: "button quiet earlier",
    textContent: list.dataset.earlier,
  });
  button.setAttribute("hx-get", `${list.dataset.url}?run=${run}&seq=${seq}`);
  button.setAttribute("hx-target", "this");
  button.setAttribute("hx-swap", "outerHTML");
  list.prepend(button);
  htmx.process(button);
}

function keepAtEnd() {
  const scroller = transcript()?.parentElement;
  if (scroller && isFollowing) scroller.scrollTop = scroller.scrollHeight;
}

export function followEnd() {
  isFollowing = true;
  keepAtEnd();
}

const resizes = new ResizeObserver(keepAtEnd);
document.addEventListener("page", () => {
  resizes.disconnect();
  const scroller = transcript()?.parentElement;
  if (!scroller) return;
  resizes.observe(scroller);
  followEnd();
  let lastTop = scroller.scrollTop;
  scroller.addEventListener("scroll", () => {
    // Growth alone must not end following: only the reader moving up does.
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
    isFollowing = isAtEnd || (isFollowing && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
    document.getElementById("to-end").hidden = isFollowing;
  });
});

on("click", "#to-end", followEnd);
on("htmx:beforeSwap", ".earlier", () => {
  const scroller = transcript().parentElement;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  requestAnimationFrame(() => (scroller.scrollTop = scroller.scrollHeight - fromEnd));
});
