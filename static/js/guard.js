// A control that writes takes no click or key just after it has come into place, since that was aimed at another.
// It covers every button that posts. One that posts through a script says so with data-guarded.
import { isTyping, on } from "./dom.js";

const CONTROLS = "form[method=post] button:not([type=button]), button[form], button[hx-post], [data-guarded]";
const HOLD_MILLISECONDS = 500;
// For one that comes under a pointer that has just clicked there, as in a slow double click.
const LONG_HOLD_MILLISECONDS = 1200;
const SLACK_PIXELS = 4;
// For each held control: its timer, and until when it refuses the pointer. It refuses keys too if it `isNew`.
const holds = new Map();
let known = measure();
let lastPress = { at: -Infinity };
let isKeyRepeating = false;

/** What a control does. Morphing may give an element another job, or the same job to another element. */
function purposeOf(control) {
  const { form, name, value, dataset, textContent } = control;
  return [control.closest("[id]")?.getAttribute("id"), form?.getAttribute("action"), name, value, dataset.fingerprint, textContent].join();
}

function measure() {
  const found = new Map();
  for (const control of document.querySelectorAll(CONTROLS)) {
    const box = control.checkVisibility({ contentVisibilityAuto: true }) ? control.getBoundingClientRect() : null;
    const purpose = purposeOf(control);
    found.set(purpose, [...(found.get(purpose) ?? []), { control, box }]);
  }
  return found;
}

const isNear = (old, box) => old && Math.abs(old.x - box.x) <= SLACK_PIXELS && Math.abs(old.y - box.y) <= SLACK_PIXELS;
const isAt = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

function look() {
  const before = known;
  known = measure();
  for (const [purpose, controls] of known) {
    const earlier = before.get(purpose);
    for (const { control, box } of controls) {
      const isOpened = control.closest(".menu") && !earlier?.some((each) => each.box);
      if (!earlier) hold(control, true, box);
      else if (box && !isOpened && !earlier.some((each) => isNear(each.box, box))) hold(control, false, box);
    }
  }
}

export function hold(control, isNew = true, box = null) {
  const [now, held] = [performance.now(), holds.get(control)];
  const isUnderPointer = box && now - lastPress.at < LONG_HOLD_MILLISECONDS && isAt(box, lastPress);
  const until = Math.max(now + (isUnderPointer ? LONG_HOLD_MILLISECONDS : HOLD_MILLISECONDS), held?.until ?? 0);
  clearTimeout(held?.timer);
  holds.set(control, { until, isNew: isNew || held?.isNew, timer: setTimeout(() => release(control), until - now) });
  control.dataset.held = "";
}

/** For a control that the user has shown to mean, by its name, by going to it, or by filling in its form. */
export function release(control) {
  clearTimeout(holds.get(control)?.timer);
  holds.delete(control);
  delete control.dataset.held;
}

new MutationObserver(look).observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "hidden", "open", "style", "action", "data-editing"] });
for (const type of ["load", "contentvisibilityautostatechange"]) document.addEventListener(type, look, true);
// What the user moves does not surprise them.
for (const type of ["scroll", "resize", "input"]) addEventListener(type, () => (known = measure()), { capture: true, passive: true });
on("input", "form", (form) => [...holds.keys()].filter((control) => control.form === form).forEach(release));

// A held control lets the pointer through. Pressing on goes on holding it, so a burst of presses never lands.
addEventListener("pointerdown", ({ clientX: x, clientY: y }) => {
  lastPress = { x, y, at: performance.now() };
  for (const control of holds.keys()) if (isAt(control.getBoundingClientRect(), lastPress)) hold(control, false);
}, true);
addEventListener("keydown", (event) => (isKeyRepeating = event.repeat && !isTyping(event)), true);
addEventListener("keyup", ({ key }) => {
  isKeyRepeating = false;
  if (key === "Tab" || key?.startsWith("Arrow")) release(document.activeElement);
}, true);
addEventListener("blur", () => (isKeyRepeating = false));

addEventListener("click", (event) => {
  const control = event.target.closest?.(CONTROLS);
  if (!control) return;
  const { activeElement: focused } = document;
  const isFromField = control.form && focused.form === control.form && isTyping({ target: focused }); // Enter in it.
  const isTooSoon = event.detail ? holds.has(control) : !isFromField && (isKeyRepeating || holds.get(control)?.isNew);
  if (!isTooSoon && event.detail < 2) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (isTooSoon) hold(control, !event.detail);
}, true);
