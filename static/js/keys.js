// Shortcuts. An element names its own with data-key, such as "c" or "g t".
const SEQUENCE_MILLISECONDS = 1500;
const hasKeyboard = matchMedia("(hover: hover)");
let prefix = { key: "", at: 0 };

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.defaultPrevented) return;
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const isHandled = event.key === "Escape" ? leave(event.target) : isTyping ? send(event) : inMenu(event) || shortcut(event);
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

function send({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
  if (key !== "Enter" || !target.form) return false;
  if (target.matches("[data-autosubmit] textarea")) target.blur();
  else if (altKey && target.form.elements.steer) target.form.elements.steer.click();
  else if (ctrlKey || metaKey || ("enterSends" in target.dataset && !shiftKey && hasKeyboard.matches)) target.form.requestSubmit();
  else return false;
  return true;
}

/** The element `step` places on from `current`, going round at the ends. */
function neighbour(elements, current, step) {
  const index = elements.indexOf(current);
  return elements.at(index < 0 ? Math.min(step, 0) : (index + step) % elements.length);
}

function inMenu({ key, target }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const items = [...document.querySelectorAll(".menu[open] .menu-list :is(button, a)")];
  if (!step || !items.length) return false;
  neighbour(items, target, step).focus();
  return true;
}

function shortcut({ key, ctrlKey, metaKey, altKey, timeStamp }) {
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return false;
  const sequence = prefix.key && timeStamp - prefix.at < SEQUENCE_MILLISECONDS ? `${prefix.key} ${key}` : key;
  prefix = { key: sequence === "g" ? key : "", at: timeStamp };
  const tasks = [...document.querySelectorAll("[data-walk]")];
  const step = { j: 1, k: -1 }[sequence];
  const element = step
    ? neighbour(tasks, document.querySelector("[data-walk][aria-current]"), step)
    : document.querySelector(`[data-key="${CSS.escape(sequence)}"]`);
  element?.focus();
  if (!element?.matches("input, textarea")) element?.click();
  return Boolean(element);
}
