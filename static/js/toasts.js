const SECONDS = { plain: 4, undo: 12, error: 12 };
const toasts = document.getElementById("toasts");

/** Translated words that the server left on the page. */
export const words = toasts.dataset;

function button(label, action) {
  return Object.assign(document.createElement("button"), { className: "button small", textContent: label, onclick: action });
}

export function toast(message, { undo, isError } = {}) {
  const element = Object.assign(document.createElement("p"), { className: `toast ${isError ? "error" : ""}` });
  element.append(message);
  if (undo) {
    element.append(
      button(words.undo, () => {
        element.remove();
        htmx.ajax("POST", undo, { source: toasts, swap: "none" }).then(() => document.dispatchEvent(new CustomEvent("undone", { detail: undo })));
      }),
    );
  }
  if (isError) element.append(button(words.dismiss, () => element.remove()));
  toasts.append(element);
  expire(element, isError ? SECONDS.error : undo ? SECONDS.undo : SECONDS.plain);
}

function expire(element, seconds) {
  setTimeout(() => (element.matches(":hover, :focus-within") ? expire(element, 2) : element.remove()), seconds * 1000);
}

for (const element of toasts.querySelectorAll("[data-expires]")) expire(element, SECONDS.error);
