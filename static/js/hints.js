// `f` puts letters on every control in sight, and typing them moves the focus there.
const LETTERS = [..."asdfghjklqwertyuiopzxcvbnm"];
const CONTROLS = "a[href], button, summary, select, textarea, input:not([type=hidden])";
let badges = [];
let typed = "";

function isInSight(control) {
  const { left, top, width, height } = control.getBoundingClientRect();
  const there = width && height && document.elementFromPoint(left + Math.min(width / 2, 8), top + height / 2);
  return there && control.checkVisibility() && (control.contains(there) || there.contains(control));
}

/** As many as possible get one letter. None is the start of another. */
function labels(count) {
  const pairs = Math.min(Math.ceil(Math.max(count - LETTERS.length, 0) / (LETTERS.length - 1)), LETTERS.length);
  const single = LETTERS.slice(0, LETTERS.length - pairs);
  return [...single, ...LETTERS.slice(single.length).flatMap((first) => LETTERS.map((second) => first + second))];
}

function show() {
  const controls = ["#toasts", "main", "#sidebar"].flatMap((part) => [...document.querySelector(part).querySelectorAll(CONTROLS)]).filter(isInSight);
  badges = labels(controls.length).slice(0, controls.length).map((label, index) => {
    const { left, top } = controls[index].getBoundingClientRect();
    const element = Object.assign(document.createElement("kbd"), { className: "letter-hint", textContent: label });
    Object.assign(element.style, { left: `${Math.max(left - 6, 0)}px`, top: `${Math.max(top - 8, 0)}px` });
    return { label, element, control: controls[index] };
  });
  document.body.append(...badges.map(({ element }) => element));
}

function hide() {
  for (const { element } of badges) element.remove();
  [badges, typed] = [[], ""];
}

function take(event) {
  if (!badges.length || event.key === "Shift") return;
  if (event.ctrlKey || event.metaKey || event.altKey) return hide();
  event.preventDefault();
  event.stopImmediatePropagation();
  typed += event.key.toLowerCase();
  const left = event.key.length === 1 ? badges.filter(({ label }) => label.startsWith(typed)) : [];
  for (const badge of badges) badge.element.hidden = !left.includes(badge);
  const isChosen = left[0]?.label === typed;
  if (isChosen) left[0].control.focus();
  if (isChosen || !left.length) hide();
}

document.addEventListener("hints", show);
addEventListener("keydown", take, true);
for (const type of ["pointerdown", "wheel", "resize", "page"]) addEventListener(type, hide, { capture: true, passive: true });
