// Forms, dialogs and menus. A write answers 204 with a `done` event, or a sentence with an error status.
import { on } from "./dom.js";
import { refresh, visit } from "./pages.js";
import { toast, words } from "./toasts.js";

const dialog = document.getElementById("dialog");
const draftKey = (field) => `draft:${field.dataset.draft}`;

document.body.addEventListener("done", ({ detail }) => {
  if (detail.message) toast(detail.message, { undo: detail.undo });
  if (detail.goTo) visit(detail.goTo);
  else refresh();
});

function fail(source, message) {
  if (source.matches?.("[data-quiet]")) return; // Nobody asked for it, and it is fetched again soon.
  const slot = source.querySelector?.("[data-error]") ?? (dialog.open && dialog.querySelector("[data-error]"));
  if (slot && source !== document.body) Object.assign(slot, { textContent: message, hidden: false });
  else toast(message, { isError: true });
}

document.addEventListener("htmx:responseError", ({ target, detail }) => fail(target, detail.xhr.responseText));
document.addEventListener("htmx:sendError", ({ target }) => fail(target, words.unreachable));

on("htmx:confirm", "form", (form, event) => {
  if (form.matches(".htmx-request[method=post]")) event.preventDefault(); // A double click is one request.
});
on("htmx:beforeRequest", "form", (form) => form.querySelector("[data-error]")?.setAttribute("hidden", ""));
on("htmx:beforeOnLoad", "form", (form, { detail }) => {
  if (detail.xhr.status >= 400) return;
  close(form);
  form.dispatchEvent(new CustomEvent("saved", { bubbles: true }));
});

/** Leave editing, and let the next refresh show what is stored. */
function close(form) {
  for (const field of form.querySelectorAll("[data-draft]")) localStorage.removeItem(draftKey(field));
  for (const field of form.querySelectorAll("[data-touched]:not([data-sticky])")) delete field.dataset.touched;
  delete form.closest(".editable")?.dataset.editing;
  form.closest("dialog")?.close();
}

// What is half typed survives refreshes, other pages and a closed tab.
on("input", "input, textarea, select", (field) => {
  field.dataset.touched = "";
  if (field.dataset.draft) localStorage.setItem(draftKey(field), field.value);
});

function restoreDrafts() {
  for (const field of document.querySelectorAll("[data-draft]:not([data-touched])")) {
    const draft = localStorage.getItem(draftKey(field));
    if (draft === null || draft === field.value) continue;
    field.value = draft;
    field.dataset.touched = "";
    field.closest(".editable")?.setAttribute("data-editing", "");
  }
}
document.addEventListener("page", restoreDrafts);
document.addEventListener("refreshed", restoreDrafts);

on("change", "form[data-autosubmit]", (form) => form.requestSubmit());
let typingPause;
on("input", "form[data-as-you-type]", (form) => {
  clearTimeout(typingPause);
  typingPause = setTimeout(() => form.isConnected && form.requestSubmit(), 200);
});

on("click", "[data-edit]", (button) => {
  const section = button.closest(".editable");
  section.dataset.editing = "";
  section.querySelector(".editor textarea").focus();
});
on("click", "[data-close]", ({ form, parentElement }) => {
  if (form) {
    close(form);
    form.reset();
  }
  parentElement.closest("dialog")?.close();
});

dialog.addEventListener("htmx:afterSwap", () => {
  restoreDrafts();
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus], .rows a, .rows input")?.focus();
});
on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());

on("click", "[data-copy]", async (button) => {
  // The clipboard is closed to pages served over plain HTTP from another machine.
  if (!navigator.clipboard) return void prompt("", button.dataset.copy);
  await navigator.clipboard.writeText(button.dataset.copy);
  toast(words.copied);
});
on("click", "[data-reveal]", ({ dataset }) => {
  const target = document.getElementById(dataset.reveal);
  if (!target) return visit(dataset.fallback);
  target.scrollIntoView({ block: "center" });
  target.focus();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu.firstElementChild.contains(target)) continue;
    // Later, because htmx forgets which button was pressed once the focus leaves it.
    setTimeout(() => {
      if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
      menu.open = false;
    });
  }
  if (target.closest("[data-drawer]")) document.body.classList.add("drawer-open");
  else if (target === document.body) document.body.classList.remove("drawer-open");
});
