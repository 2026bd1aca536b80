// Shows which words of a prompt are variables and mentions, in a copy of its text that lies behind the field.
import { on } from "./dom.js";
import { element } from "./elements.js";
import { indexOf } from "./mentions.js";

const MOST_MARKED = 20_000;
const VARIABLE = /⟦[\w.-]{1,80}⟧/;
const CANDIDATE = /(⟦[\w.-]{1,80}⟧|(?<![^\s([])@(?:"[^"\n]+"(?::[\d-]+)?|\S*[^\s.,;:!?)\]"']))/;

function isSpecial(word, form) {
  if (!word.startsWith("@")) return "brackets" in form.dataset;
  return /^@(item|task):\d+$/.test(word) || indexOf(form)?.has(word.slice(1).replace(/:[\d-]+$/, "").replaceAll('"', ""));
}

function mark(field) {
  const copy = field.previousElementSibling;
  // Splitting puts the candidates at the odd places.
  const pieces = field.value.length > MOST_MARKED ? [] : field.value.split(CANDIDATE);
  const marked = pieces.map((text, place) => (place % 2 && isSpecial(text, field.form) ? element("mark", {}, text) : text));
  copy.replaceChildren(...(marked.some((each) => each instanceof Element) ? [...marked, "\n"] : []));
  if (copy.firstChild) copy.scrollTop = field.scrollTop;
}

const markAll = () => document.querySelectorAll(".composer textarea").forEach(mark);
for (const name of ["page", "refreshed", "paths"]) document.addEventListener(name, markAll);
on("input", ".composer textarea", mark);
on("focusin", ".composer textarea", mark);
on("saved", ".composer", () => queueMicrotask(markAll));
document.addEventListener("scroll", ({ target }) => target.matches?.(".composer textarea") && (target.previousElementSibling.scrollTop = target.scrollTop), true);

// A variable is deleted whole.
on("keydown", "[data-brackets] textarea", (field, { key }) => {
  const end = field.selectionEnd;
  if (key !== "Backspace" || field.selectionStart !== end) return;
  const variable = field.value.slice(Math.max(end - 82, 0), end).match(`${VARIABLE.source}$`)?.[0];
  if (variable) field.setSelectionRange(end - variable.length, end);
});
