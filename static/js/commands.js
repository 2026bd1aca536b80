// Completes the agent's slash commands at the start of a prompt.
import { on } from "./dom.js";
import { offers } from "./offers.js";

const MOST_SHOWN = 50;
const list = () => document.getElementById("commands");
const field = () => document.querySelector("#composer textarea");
const items = () => [...list().children];

function suggest() {
  if (!field()) return;
  const [, mark, typed] = (document.activeElement === field() && field().value.toLowerCase().match(/^([/$])(\S*)$/)) || [];
  // Codex lists its skills with a leading $.
  const all = offers.commands.map(({ name, description }) => ({ text: /^[/$]/.test(name) ? name : `/${name}`, description }));
  const found = all.filter(({ text }) => text[0] === mark && text.toLowerCase().includes(typed));
  const rank = ({ text }) => Number(!text.toLowerCase().startsWith(mark + typed));
  list().replaceChildren(...found.sort((left, right) => rank(left) - rank(right)).slice(0, MOST_SHOWN).map(item));
  list().hidden = !found.length;
  highlight(items()[0]);
}

function item({ text, description }, index) {
  const element = Object.assign(document.createElement("li"), { id: `command-${index}`, role: "option" });
  const name = Object.assign(document.createElement("code"), { textContent: text });
  element.append(name, Object.assign(document.createElement("span"), { className: "muted truncate", textContent: description }));
  return element;
}

function highlight(chosen) {
  for (const each of items()) each.ariaSelected = each === chosen;
  if (chosen) field().setAttribute("aria-activedescendant", chosen.id);
  else field().removeAttribute("aria-activedescendant");
  chosen?.scrollIntoView({ block: "nearest" });
}

function complete(chosen) {
  field().value = `${chosen.firstChild.textContent} `;
  field().dispatchEvent(new Event("input", { bubbles: true }));
}

function handleKey(event) {
  if (event.target !== field() || list().hidden || event.isComposing) return;
  const index = items().findIndex((each) => each.ariaSelected === "true");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) highlight(items().at((index + step) % items().length));
  else if (event.key === "Enter" || event.key === "Tab") complete(items()[index]);
  else if (event.key === "Escape") list().hidden = true;
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", handleKey, true); // Before the shortcuts, which would send the prompt.
document.addEventListener("offers", suggest);
on("input", "#composer textarea", suggest);
on("focusout", "#composer textarea", () => (list().hidden = true));
on("mousedown", "#commands li", (chosen, event) => {
  event.preventDefault();
  complete(chosen);
});
