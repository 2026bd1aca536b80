// Quotes selected lines of a file, of the diff or of the transcript in the prompt.
import { isPageKey, on } from "./dom.js";
import { type } from "./elements.js";
import { mentionOf } from "./mentions.js";
import { visit } from "./pages.js";

const QUOTABLE = ".workbench :is(.source, .file-body, #transcript)";
const MARKS = { added: "+", removed: "-" };
const button = () => document.getElementById("quote");
const field = () => document.querySelector(".workbench #composer textarea");
const elementOf = (node) => (node instanceof Element ? node : node.parentElement);
let waiting = "";

function selected() {
  const range = !getSelection().isCollapsed && getSelection().getRangeAt(0);
  const place = range && elementOf(range.commonAncestorContainer).closest(QUOTABLE);
  return place && range.toString().trim() ? { range, place } : null;
}

/** A line's text, without the labels that stand for characters that cannot be seen. */
function textOf(code) {
  const copy = code.cloneNode(true);
  for (const label of copy.querySelectorAll(".control")) label.remove();
  return copy.textContent;
}

/** Whether any of the line is selected. A selection by lines ends at the very start of the next. */
function isTouched(code, range) {
  if (!range.intersectsNode(code) || !code.contains(range.endContainer)) return range.intersectsNode(code);
  const part = range.cloneRange();
  part.setStart(code, 0);
  return part.toString() !== "";
}

function block(path, numbers, lines, language = path.match(/\.(\w+)$/)?.[1] ?? "") {
  const [first, last] = [numbers[0], numbers.at(-1)];
  const place = !first ? "" : first === last ? `:${first}` : `:${first}-${last}`;
  const fence = "`".repeat(Math.max(2, ...(lines.join("\n").match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${mentionOf(path)}${place}\n${fence}${language}\n${lines.join("\n")}\n${fence}\n`;
}

function ofFile(pane, codes) {
  if (!codes.length) return `${mentionOf(pane.dataset.path)} `;
  return block(pane.dataset.path, codes.map((code) => code.parentElement.dataset.line), codes.map(textOf));
}

function ofDiff(file, all) {
  // Side by side, a line that is the same is there twice.
  const codes = all.filter((code) => code.matches(".removed") || !code.nextElementSibling);
  const numbers = codes.map((code) => code.previousElementSibling.dataset.new).filter(Boolean);
  const path = new URLSearchParams(`path=${file.dataset.path}`).get("path");
  if (!codes.some((code) => code.matches(".removed"))) return block(path, numbers, codes.map(textOf));
  return block(path, numbers, codes.map((code) => (MARKS[code.className] ?? " ") + textOf(code)), "diff");
}

function ofSelection({ range, place }) {
  if (place.id === "transcript") return `${getSelection().toString().trim().replace(/^/gm, "> ")}\n\n`;
  const codes = [...place.querySelectorAll(":is(.source-row, .code-row) > code")].filter((code) => isTouched(code, range));
  if (!codes.length) return "";
  return place.matches(".source") ? ofFile(place.parentElement, codes) : ofDiff(place.closest(".file"), codes);
}

/** The selection, else the diff's line that has the focus, else the open file's picked lines. */
function quotation() {
  const [number, pane] = [document.activeElement.closest(".code-row > button"), document.querySelector(".file-pane")];
  if (selected()) return ofSelection(selected());
  if (number) return ofDiff(number.closest(".file"), [...number.parentElement.querySelectorAll("code")]);
  return pane ? ofFile(pane, [...pane.querySelectorAll(".is-picked code")]) : "";
}

function insertWaiting() {
  if (!waiting || !field()?.checkVisibility()) return;
  const { value } = field();
  type(field(), (value && !value.endsWith("\n") ? "\n" : "") + waiting, value.length, value.length);
  field().scrollTop = field().scrollHeight;
  waiting = "";
}

function quote() {
  if (!(waiting = quotation())) return;
  document.dispatchEvent(new CustomEvent("quoting"));
  insertWaiting();
  if (waiting) visit(location.pathname); // On a narrow screen the conversation is on another tab.
}

function offer() {
  if (!button()) return;
  const end = selected() && [...selected().range.getClientRects()].findLast(({ width }) => width);
  button().hidden = !end;
  if (!end) return;
  button().style.left = `${Math.min(end.right + 6, innerWidth - button().offsetWidth - 12)}px`;
  button().style.top = `${Math.min(end.bottom + 6, innerHeight - button().offsetHeight - 12)}px`;
}

// It appears once the pointer is up, so that it never comes under a drag.
let isDragging = false;
document.addEventListener("mousedown", ({ target }) => (isDragging = !target.closest("[data-quote]")));
document.addEventListener("mouseup", () => ((isDragging = false), setTimeout(offer)));
document.addEventListener("selectionchange", () => (isDragging ? button()?.setAttribute("hidden", "") : offer()));
document.addEventListener("scroll", () => button()?.hidden === false && offer(), true);
document.addEventListener("refreshed", insertWaiting);
on("mousedown", "[data-quote]", (_, event) => event.preventDefault()); // The selection stays.
on("click", "[data-quote]", quote);
document.addEventListener("keydown", (event) => {
  if (event.key !== "q" || !field() || !isPageKey(event)) return;
  event.preventDefault();
  quote();
});
