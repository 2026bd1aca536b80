// The Files tab's open file: picking its lines, following its changes, and editing it.
import { isPageKey, on } from "./dom.js";
import { restoreDrafts } from "./drafts.js";

const OUTDATED = 412;
const LINE_HEIGHT = 20;
const pane = () => document.querySelector(".file-pane");
const rows = () => [...pane().querySelectorAll(".source-row")];
const rowOf = (line) => pane().querySelector(`[data-line="${line}"]`);
// The line where picking began, and the one that it has reached.
let picked = { from: 0, to: 0 };
let shown = null;
let following;

function pick(from, to) {
  picked = { from, to };
  const [first, last] = [Math.min(from, to), Math.max(from, to)];
  for (const row of rows()) row.classList.toggle("is-picked", row.dataset.line >= first && row.dataset.line <= last);
  pane().dataset.lines = !first ? "" : first === last ? first : `${first}-${last}`;
  getSelection().removeAllRanges();
}

function firstInSight() {
  const { top } = pane().querySelector(".source").getBoundingClientRect();
  return Number(rows().find((row) => row.getBoundingClientRect().top >= top)?.dataset.line ?? 1);
}

/** Fetch the file as it is now. The answer is empty if that is the version `known`. */
async function fetchFile({ dataset }, known = "") {
  const query = new URLSearchParams({ path: dataset.path, line: dataset.lines || (rows()[0]?.dataset.line > 1 ? rows()[0].dataset.line : ""), known });
  const response = await fetch(`${dataset.url}?${query}`).catch(() => null);
  return response?.ok ? response.text() : "";
}

/** Show the file's new content in the same place, unless it is being edited. */
async function follow(isForced = false) {
  const own = pane();
  if (!own || "editing" in own.dataset) return;
  const html = await fetchFile(own, isForced ? "" : own.firstElementChild?.dataset.version);
  if (!html || "editing" in own.dataset) return;
  const [top, hadFocus] = [own.querySelector(".source")?.scrollTop ?? 0, own.contains(document.activeElement)];
  own.innerHTML = html;
  own.querySelector(".source").scrollTop = top;
  if (hadFocus) own.querySelector(".source").focus();
  htmx.process(own);
  restoreDrafts();
}

function followSoon() {
  clearTimeout(following);
  following = setTimeout(follow, 300);
}

function arrive() {
  if (pane() === shown) return followSoon();
  const isFromFile = Boolean(shown);
  shown = pane();
  if (!shown) return isFromFile && document.querySelector("#files-tab") && document.getElementById("find-file").focus();
  if (!shown.firstElementChild) return follow();
  const lines = [...shown.querySelectorAll(".is-picked")].map((row) => Number(row.dataset.line));
  picked = { from: lines[0] ?? 0, to: lines.at(-1) ?? 0 };
  const source = shown.querySelector(".source");
  document.activeElement.blur(); // In a narrow panel, the matches cover the file for as long as they have the focus.
  if (lines.length) source.scrollTop = rowOf(lines[0]).offsetTop - source.clientHeight / 3;
  source.focus({ preventScroll: true });
}

document.addEventListener("page", arrive);
document.addEventListener("refreshed", arrive);
document.addEventListener("files-changed", followSoon);
window.addEventListener("focus", followSoon);

// A line's number is the part of its row that is not its code.
on("mousedown", ".source-row", (row, event) => {
  if (event.target !== row) return;
  event.preventDefault();
  const line = Number(row.dataset.line);
  const isOnlyOne = picked.from === line && picked.to === line;
  pick(...(event.shiftKey && picked.from ? [picked.from, line] : isOnlyOne ? [0, 0] : [line, line]));
  row.parentElement.focus({ preventScroll: true });
});
on("mouseover", ".source-row", (row, { buttons, target }) => {
  if (buttons === 1 && target === row && picked.from && getSelection().isCollapsed) pick(picked.from, Number(row.dataset.line));
});
on("keydown", ".source", (_, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !isPageKey(event)) return;
  const line = picked.to ? picked.to + step : firstInSight();
  if (!rowOf(line)) return;
  event.preventDefault();
  pick((event.shiftKey && picked.from) || line, line);
  rowOf(line).scrollIntoView({ block: "nearest" });
});

// The editor opens at the line that was being read. That is measured before the lines are hidden.
document.addEventListener(
  "click",
  ({ target }) => {
    if (!target.closest(".file-pane [data-edit]")) return;
    const [field, top] = [pane().querySelector("textarea"), firstInSight()];
    const line = Math.max(Math.min(picked.from, picked.to), top);
    const place = field.value.split("\n", line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    field.setSelectionRange(place, place);
    requestAnimationFrame(() => (field.scrollTop = (top - 1) * LINE_HEIGHT));
  },
  true,
);
on("keydown", ".file-pane textarea", ({ form }, event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
});
on("closed", ".file-pane form", () => {
  pane().focus();
  setTimeout(follow, 0, true);
});
// The file as it now is goes above the text that was refused, which keeps the version that it came from.
on("htmx:responseError", ".file-pane form", async (form, { detail }) => {
  if (detail.xhr.status !== OUTDATED) return;
  const now = new DOMParser().parseFromString(await fetchFile(form.parentElement), "text/html").querySelector(".source");
  if (now) form.previousElementSibling.replaceWith(now);
});
