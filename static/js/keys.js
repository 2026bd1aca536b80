// Shortcuts. An element names its own with data-key, such as "c" or "g t".
import { isTyping, neighbour } from "./dom.js";

const SEQUENCE_MILLISECONDS = 1500;
const CHORDS = {
  ",": "#icon-settings",
  n: "#new-chat",
  "[": "[data-session=previous]",
  "]": "[data-session=next]",
};
const hasKeyboard = matchMedia("(hover: hover)");
let awaited = "";
let prefix = { key: "", at: 0 };

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented) return;
  const isHandled = event.key === "Escape" ? leave(event.target) : chord(event) || (isTyping(event) ? send(event) : inMenu(event) || shortcut(event));
  if (isHandled) event.preventDefault();
});

function leave(target) {
  const menu = document.querySelector(".menu[open]");
  if (menu) {
    menu.open = false;
    menu.firstElementChild.focus();
    return true;
  }
  if (target.closest("dialog")) return false;
  if (target.closest("[data-autosubmit]")) {
    target.form.reset();
    delete target.dataset.touched;
  }
  document.body.classList.remove("drawer-open");
  target.blur();
  return false;
}

/** Ctrl or Cmd with a key, also while typing. A browser gives Ctrl+N only to the installed app. */
function chord({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const target = (ctrlKey || metaKey) && !altKey && !shiftKey && !document.querySelector("dialog[open]") && CHORDS[key];
  const element = target && document.querySelector(target);
  if (element) press(element);
  return Boolean(element);
}

function send({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
  if (key !== "Enter" || !target.form) return false;
  if (target.matches("[data-autosubmit] textarea")) target.blur();
  else if (altKey && target.form.elements.steer) target.form.elements.steer.click();
  else if (ctrlKey || metaKey || ("enterSends" in target.dataset && !shiftKey && hasKeyboard.matches)) target.form.requestSubmit();
  else return false;
  return true;
}

function inMenu({ key, target }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const items = [...document.querySelectorAll(":is(.menu[open], dialog[open]) .menu-list :is(button, a)")];
  if (!step || !items.length) return false;
  neighbour(items, target, step).focus();
  return true;
}

function shortcut({ key, ctrlKey, metaKey, altKey, timeStamp }) {
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return false;
  const sequence = prefix.key && timeStamp - prefix.at < SEQUENCE_MILLISECONDS ? `${prefix.key} ${key}` : key;
  prefix = { key: sequence === "g" ? key : "", at: timeStamp };
  if (sequence === "f") return document.dispatchEvent(new CustomEvent("hints"));
  // A page may take a key for itself.
  if (!document.dispatchEvent(new CustomEvent("shortcut", { detail: sequence, cancelable: true }))) return true;
  const tasks = [...document.querySelectorAll("[data-walk]")];
  const step = { j: 1, k: -1 }[sequence];
  const element =
    document.querySelector(`[data-key="${CSS.escape(sequence)}"]`) ??
    (step && neighbour(tasks, document.querySelector("[data-walk][aria-current]"), step));
  if (element) press(element);
  return Boolean(element);
}

/** With data-then, a link goes on to the element with that id once its page is there. */
export function press(element) {
  element.focus();
  if (element.matches("input, textarea")) return;
  awaited = element.dataset.then;
  if (!pressAwaited()) element.click();
}

function pressAwaited() {
  const element = awaited && document.getElementById(awaited);
  if (element) press(element);
  if (element) awaited = "";
  return Boolean(element);
}
document.addEventListener("refreshed", pressAwaited);
