// Forms, dialogs and menus. A write answers 204 with a `done` event, or a sentence with an error status.
import { neighbour, on } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import { refresh, visit } from "./pages.js";
import { toast, words } from "./toasts.js";

const dialog = document.getElementById("dialog");

document.body.addEventListener("done", ({ detail }) => {
  if (detail.message) toast(detail.message, { undo: detail.undo });
  if (detail.goTo) visit(detail.goTo);
  else refresh();
});

function fail(source, message) {
  if (source.matches?.("[data-quiet]")) return; // Nobody asked for it, and it is fetched again soon.
  const slot = source.querySelector?.("[data-error]") ?? (dialog.open && dialog.querySelector("[data-error]"));
  if (slot && source.id !== "toasts" && source !== document.body) Object.assign(slot, { textContent: message, hidden: false });
  else toast(message, { isError: true });
}

document.addEventListener("htmx:responseError", ({ target, detail: { xhr } }) => {
  if (xhr.getResponseHeader("X-Dialog")) htmx.swap(dialog, xhr.responseText, { swapStyle: "innerHTML" }); // It asks first.
  else fail(target, xhr.responseText);
});
document.addEventListener("htmx:sendError", ({ target }) => fail(target, words.unreachable));

on("htmx:confirm", "form", (form, event) => {
  if (form.matches(".htmx-request[method=post]")) event.preventDefault(); // A double click is one request.
});
const sent = new WeakMap();
on("htmx:beforeRequest", "form", (form) => {
  form.querySelector("[data-error]")?.setAttribute("hidden", "");
  for (const field of form.querySelectorAll(".input")) sent.set(field, field.value);
});
on("htmx:beforeOnLoad", "form", (form, { detail, target }) => {
  if (detail.xhr.status >= 400 || target !== form) return; // A field may fetch for itself, as for suggestions.
  close(form);
  form.dispatchEvent(new CustomEvent("saved", { bubbles: true }));
});

/** Leave editing, and let the next refresh show what is stored. */
function close(form) {
  form.dispatchEvent(new CustomEvent("closed", { bubbles: true }));
  for (const field of form.querySelectorAll("[data-touched]:not([data-sticky])")) delete field.dataset.touched;
  if ("resets" in form.dataset) {
    for (const field of form.querySelectorAll(".input")) {
      field.value = field.value.replace(sent.get(field) ?? field.value, ""); // More may have been typed meanwhile.
      if (field.value) field.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  delete form.closest(".editable")?.dataset.editing;
  form.closest("dialog")?.close();
  closeMenu(form.closest(".menu[open]"));
}

function closeMenu(menu) {
  if (menu?.contains(document.activeElement)) menu.firstElementChild.focus();
  if (menu) menu.open = false;
}

let posted = Promise.resolve();
/** A write with no form. They go one after another, so that keys pressed quickly all count. Tells if it was stored. */
export function post(url, values = {}) {
  const source = document.getElementById("toasts");
  let isStored = false;
  const request = () => {
    source.addEventListener("htmx:afterRequest", ({ detail }) => (isStored = detail.successful), { once: true });
    return htmx.ajax("POST", url, { source, swap: "none", values });
  };
  return (posted = posted.then(request).catch(() => {}).then(() => isStored));
}

// Once it has been sent, it shows what is stored again, also if that failed.
on("htmx:afterRequest", "[data-saves-itself]", (field) => {
  delete field.dataset.touched;
  refresh();
});
on("change", "form[data-autosubmit]", (form) => form.requestSubmit());
let typingPause;
on("input", "form[data-as-you-type]", (form) => {
  clearTimeout(typingPause);
  typingPause = setTimeout(() => form.isConnected && form.requestSubmit(), 200);
});

on("click", "[data-edit]", (button) => {
  const section = document.getElementById(button.dataset.edit) ?? button.closest(".editable");
  section.dataset.editing = "";
  (section.querySelector("[data-edit-first]") ?? [...section.querySelectorAll(".editor textarea")].at(-1)).focus();
});
on("click", "[data-close]", ({ form, parentElement }) => {
  if (form) {
    close(form);
    form.reset();
  }
  parentElement.closest("dialog")?.close();
});

// What a closed dialog was waiting for must not open it again.
dialog.addEventListener("close", () => {
  for (const waiting of dialog.querySelectorAll("[data-while-open]")) {
    htmx.trigger(waiting, "htmx:abort");
    waiting.remove();
  }
});
dialog.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== dialog) return;
  restoreDrafts();
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus], .rows a, .rows input")?.focus();
});
on("click", "[data-insert]", ({ form, dataset }) => {
  const field = form.querySelector("textarea");
  const [opening, closing] = form.dataset.brackets ?? "{}";
  field.setRangeText(opening + dataset.insert + closing, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.focus();
});
on("click", "[data-set]", (button) => {
  const field = button.closest(".form").querySelector(`[name=${button.dataset.set}]`);
  field.value = button.value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
});
on("click", "[data-reload-preview]", (button) => (button.closest(".preview").querySelector("iframe").src += ""));
on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());

on("click", "[data-copy]", async (button) => {
  // The clipboard is closed to pages served over plain HTTP from another machine.
  if (!navigator.clipboard) return void prompt("", button.dataset.copy);
  await navigator.clipboard.writeText(button.dataset.copy);
  toast(words.copied);
});
on("click", "[data-focuses]", ({ dataset }) => document.querySelector(dataset.focuses)?.focus());
on("click", "[data-reveal]", ({ dataset }) => {
  const target = document.getElementById(dataset.reveal);
  if (!target) return visit(dataset.fallback);
  target.scrollIntoView({ block: "center" });
  target.focus();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu.firstElementChild.contains(target) || menu.contains(target.closest("label"))) continue;
    // Later, because htmx forgets which button was pressed once the focus leaves it.
    setTimeout(() => closeMenu(menu));
  }
});
on("click", ".menu > summary", ({ parentElement: menu }, event) => {
  const field = !menu.open && menu.querySelector(".input:not(select)");
  if (!field) return;
  event.preventDefault(); // Opened here and not a moment later, so that the next key already goes to the field.
  menu.open = true;
  field.select();
});
// The list belongs to what was typed before, so Enter must not take its first row.
on("input", "[data-picker]", ({ form }) => form.querySelectorAll("[name=picked]").forEach((each) => (each.checked = false)));
on("keydown", "[data-picker]", ({ form }, event) => {
  const choices = [...form.querySelectorAll("[name=picked]")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !choices.length) return;
  event.preventDefault();
  neighbour(choices, choices.find((each) => each.checked), step).checked = true;
});
