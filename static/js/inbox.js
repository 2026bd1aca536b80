// Going through Needs you by keyboard. The entry that has the focus is the one that a key acts on.
import { neighbour, on } from "./dom.js";
import { hold } from "./guard.js";

const entries = () => [...document.querySelectorAll("[data-inbox-entry]")];
const current = () => document.activeElement.closest("[data-inbox-entry]");
const buttonsOf = (entry) => [...entry.querySelectorAll(".button")];
// The entry that had the focus last, and its place.
let chosen;

function choose(entry) {
  entry?.querySelector("[data-row]").focus({ preventScroll: true });
  entry?.scrollIntoView({ block: "nearest" });
}

function buttonFor(key, entry) {
  if (key === "a") return entry.querySelector(".primary") ?? entry.querySelector(".button:not([data-dismisses])");
  if (key === "r") return entry.querySelector("[name=answer][value=reject]");
  return key === "x" ? entry.querySelector("[data-dismisses]") : buttonsOf(entry)[key - 1];
}

document.addEventListener("shortcut", (event) => {
  const [key, entry] = [event.detail, current()];
  if (!entries().length || !/^[jkarx1-9]$/.test(key)) return;
  event.preventDefault();
  const step = { j: 1, k: -1 }[key];
  if (step) return choose(neighbour(entries(), entry, step));
  if (!entry) return takeOver(entries()[0]);
  // A question is answered in its field, so “a” alone does not say yes to it.
  const field = key === "a" && entry.querySelector("[data-asks] :is(input:not([type=hidden]), textarea, select, .option)");
  if (field) field.focus();
  else buttonFor(key, entry)?.click();
});

/** The focus comes to an entry that the user has not picked, so it takes no key at once. */
function takeOver(entry) {
  if (!entry) return;
  choose(entry);
  for (const button of buttonsOf(entry)) hold(button);
}

on("focusin", "*", () => (chosen = current() && { id: current().id, place: entries().indexOf(current()) }));
document.addEventListener("page", () => (chosen = null));
document.addEventListener("refreshed", () => {
  if (!chosen || document.activeElement !== document.body || document.getElementById(chosen.id)) return;
  takeOver(entries()[chosen.place] ?? entries().at(-1));
});
