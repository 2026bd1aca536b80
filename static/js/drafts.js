// What is half typed survives refreshes, other pages and a closed tab. So does the text that it was based on.
import { on } from "./dom.js";
import { refresh } from "./pages.js";

const OUTDATED = 412;
const draftKey = (field) => `draft:${field.dataset.draft}`;
const baseKey = (field) => `draft-base:${field.dataset.draft}`;
const baseOf = (field) => field.form?.querySelector("[data-expected]");

on("input", "input, textarea, select", (field) => {
  field.dataset.touched = "";
  if (!field.dataset.draft) return;
  localStorage.setItem(draftKey(field), field.value);
  const base = baseOf(field);
  if (!base) return;
  base.dataset.touched = "";
  localStorage.setItem(baseKey(field), base.value);
});

/** The names of the stored drafts that start so and hold some text, for fields that a script makes. */
export function draftsUnder(prefix) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(`draft:${prefix}`) && localStorage.getItem(key));
  return keys.map((key) => key.slice("draft:".length));
}

export function restoreDrafts() {
  for (const field of document.querySelectorAll("[data-draft]:not([data-touched])")) {
    const draft = localStorage.getItem(draftKey(field));
    if (draft === null || draft === field.value) continue;
    field.value = draft;
    field.dataset.touched = "";
    field.closest(".editable")?.setAttribute("data-editing", "");
    const base = baseOf(field);
    if (!base) continue;
    base.value = localStorage.getItem(baseKey(field)) ?? base.value;
    base.dataset.touched = "";
  }
}
document.addEventListener("page", restoreDrafts);
document.addEventListener("refreshed", restoreDrafts);

export function dropDrafts(element) {
  for (const field of element.querySelectorAll("[data-draft]")) {
    localStorage.removeItem(draftKey(field));
    localStorage.removeItem(baseKey(field));
  }
}
on("closed", "form", dropDrafts);

// Someone else changed it. Their text is shown above the draft, and saving again replaces it knowingly.
on("htmx:responseError", ".editor", (form, { detail }) => {
  if (detail.xhr.status !== OUTDATED) return;
  form.closest(".editable").dataset.editing = "outdated";
  delete form.querySelector("[data-expected]").dataset.touched;
  refresh();
});
