import { Idiomorph } from "../vendor/idiomorph-0.8.0/idiomorph.esm.js";

/** Listen on the document, so that it also works for elements that arrive later. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

/** Make `element` look like `next`, without disturbing what the user has opened, chosen or typed. */
export function morph(element, next) {
  Idiomorph.morph(element, next, {
    ignoreActiveValue: document.activeElement?.matches("[type=search]"),
    callbacks: {
      beforeNodeMorphed: (node) => !node.hasAttribute?.("data-touched") && node.name !== "csrfmiddlewaretoken",
      beforeAttributeUpdated: (name, node) =>
        name !== "data-editing" && name !== "data-toggled" && !(name === "open" && "toggled" in node.dataset),
    },
  });
  htmx.process(element);
}

on("click", "summary", (summary) => (summary.parentElement.dataset.toggled = ""));
