// The list that completes a prompt's `/` commands and `@` mentions.
import { commandsFor } from "./commands.js";
import { on } from "./dom.js";
import { element, icon, type } from "./elements.js";
import { mentionsFor } from "./mentions.js";

const FIELD = ".composer textarea";
const listOf = (field) => field.form.querySelector(".completions");
let offered;
// The text for which the list was closed, so that a late answer does not open it again.
let dismissed = null;
let chosen = 0;

function suggest(field, keepsChoice = false) {
  const before = keepsChoice && offered?.options[chosen]?.text;
  offered = field.value === dismissed ? undefined : (commandsFor(field) ?? mentionsFor(field));
  const [list, options] = [listOf(field), offered?.options ?? []];
  list.replaceChildren(...options.map((option, place) => row(option, `${list.id}-${place}`)));
  list.hidden = !options.length;
  choose(field, Math.max(options.findIndex(({ text }) => text === before), 0));
}

function row({ text, label, detail, icon: name }, id) {
  const title = label ? element("span", { className: "truncate name" }, label) : element("code", {}, text);
  return element("li", { id, role: "option" }, ...(name ? [icon(name)] : []), title, element("span", { className: "muted truncate" }, detail ?? ""));
}

function choose(field, place) {
  chosen = place;
  const rows = [...listOf(field).children];
  rows.forEach((each, index) => (each.ariaSelected = index === place));
  if (rows[place]) field.setAttribute("aria-activedescendant", rows[place].id);
  else field.removeAttribute("aria-activedescendant");
  rows[place]?.scrollIntoView({ block: "nearest" });
}

const complete = (field, place) => type(field, `${offered.options[place].text} `, offered.start, offered.end);

function dismiss(field) {
  dismissed = field.value;
  suggest(field);
}

/** Enter came before the suggestions, and means the first of them. With none, it sends. */
async function completeWhenKnown(field, event) {
  const typed = field.value;
  await offered.awaited;
  if (field.value !== typed || document.activeElement !== field) return;
  suggest(field);
  if (offered?.options.length) return complete(field, 0);
  dismiss(field);
  field.dispatchEvent(new KeyboardEvent("keydown", event));
}

function handleKey(event) {
  const { target: field, key } = event;
  if (!field.matches?.(FIELD) || !offered || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
  const count = offered.options.length;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (!count && key === "Enter" && offered.awaited) completeWhenKnown(field, event);
  else if (!count) return;
  else if (step) choose(field, (chosen + step + count) % count);
  else if (key === "Enter" || key === "Tab") complete(field, chosen);
  else if (key === "Escape") dismiss(field);
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", handleKey, true); // Before the shortcuts, which would send the prompt.
for (const name of ["offers", "paths", "mentions"]) {
  document.addEventListener(name, () => document.activeElement.matches(FIELD) && suggest(document.activeElement, true));
}
on("input", FIELD, (field) => {
  dismissed = null;
  suggest(field);
});
on("keyup", FIELD, (field, { key }) => offered && /^(ArrowLeft|ArrowRight|Home|End)$/.test(key) && dismiss(field));
on("mousedown", FIELD, dismiss);
on("focusout", FIELD, dismiss);
on("saved", ".composer", ({ elements }) => dismiss(elements.prompt));
on("mousedown", ".completions li", (each, event) => {
  event.preventDefault();
  complete(each.closest("form").elements.prompt, [...each.parentElement.children].indexOf(each));
});
