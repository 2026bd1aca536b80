// Drag and drop for each [data-sortable]. Lists with the same value trade items. A drop sends `sorted` from the item.
import { on } from "./dom.js";

async function enable() {
  const lists = document.querySelectorAll("[data-sortable]");
  if (!lists.length) return;
  const { default: Sortable } = await import("../vendor/sortablejs-1.15.7/sortable.esm.js");
  for (const list of [...lists].filter((each) => !Sortable.get(each))) {
    Sortable.create(list, {
      group: list.dataset.sortable || undefined,
      sort: !list.dataset.sortable,
      animation: 120,
      forceFallback: true,
      fallbackOnBody: true,
      fallbackTolerance: 4,
      delay: 200,
      delayOnTouchOnly: true,
      filter: "input",
      preventOnFilter: false,
      onStart: () => document.body.classList.add("is-dragging"),
      onEnd({ item, from, to, oldIndex, newIndex }) {
        document.body.classList.remove("is-dragging");
        if (from !== to || oldIndex !== newIndex) item.dispatchEvent(new CustomEvent("sorted", { bubbles: true }));
      },
    });
  }
}

document.addEventListener("page", enable);
document.addEventListener("refreshed", enable);

// A form whose rows' order is what it stores.
on("sorted", "[data-ordered]", (form) => form.requestSubmit());
on("keydown", "[data-ordered] .grip", (grip, event) => {
  const row = grip.parentElement;
  if (event.key === "ArrowUp") row.after(row.previousElementSibling ?? "");
  else if (event.key === "ArrowDown") row.before(row.nextElementSibling ?? "");
  else return;
  event.preventDefault();
  grip.form.requestSubmit();
});
