import { Idiomorph } from "../vendor/idiomorph-0.8.0/idiomorph.esm.js";

const KEPT_ATTRIBUTES = ["data-editing", "data-toggled", "data-selected", "data-held"];

/** Listen on the document, so that it also works for elements that arrive later. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

/** The element `step` places on from `current`, going round at the ends. */
export function neighbour(elements, current, step) {
  const index = elements.indexOf(current);
  return elements.at(index < 0 ? Math.min(step, 0) : (index + step) % elements.length);
}

export const isTyping = ({ target }) => target.matches("textarea, select, input:not([type=checkbox], [type=radio])");

/** A key for the page itself: not for a field, a menu or a dialog, and with no modifier but Shift. */
export function isPageKey(event) {
  const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping(event);
  return !isTaken && !document.querySelector("dialog[open], .menu[open]");
}

/** Make `element` look like `next`, without disturbing what the user has opened, chosen or typed. */
export function morph(element, next) {
  Idiomorph.morph(element, next, {
    ignoreActiveValue: document.activeElement?.matches("[type=search]"),
    callbacks: {
      beforeNodeMorphed: (node) => !node.matches?.("[data-touched], [data-error], [name=csrfmiddlewaretoken]"),
      beforeAttributeUpdated: (name, node) =>
        !KEPT_ATTRIBUTES.includes(name) && !(name === "open" && "toggled" in node.dataset),
    },
  });
  htmx.process(element);
}

on("click", "summary", (summary) => (summary.parentElement.dataset.toggled = ""));
