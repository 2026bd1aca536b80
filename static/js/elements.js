// Builds the few elements that the server does not render. Text stays text.
const SPRITE = new URL("../vendor/lucide/sprite.svg", import.meta.url).pathname;
const SVG = "http://www.w3.org/2000/svg";

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  use.setAttribute("href", `${SPRITE}#${name}`);
  svg.append(use);
  return svg;
}

/** Replace part of a field's text as typing would, so that Ctrl+Z takes it back. */
export function type(field, text, start = field.selectionStart, end = field.selectionEnd) {
  field.focus();
  field.setSelectionRange(start, end);
  document.execCommand("insertText", false, text);
}
