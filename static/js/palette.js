// The command palette. An action presses the element on the page that has its data-action.
import { neighbour, on } from "./dom.js";
import { release } from "./guard.js";
import { press } from "./keys.js";
import { visit } from "./pages.js";

const palette = document.getElementById("palette");
const field = document.getElementById("palette-words");
const results = document.getElementById("palette-results");
const options = () => [...results.querySelectorAll("[role=option]")];
const chosen = () => results.querySelector("[aria-selected=true]");
let loading = Promise.resolve();
let asking;

function open() {
  if (palette.open) return palette.close();
  document.querySelector("dialog[open]")?.close();
  field.value = "";
  results.replaceChildren();
  palette.showModal();
  loading = load();
}

async function load() {
  asking?.abort();
  asking = new AbortController();
  const offered = [...document.querySelectorAll("[data-action]")].map(({ dataset }) => ["has", dataset.action]);
  const url = `${palette.dataset.url}?${new URLSearchParams([["q", field.value], ...offered])}`;
  try {
    const response = await fetch(url, { signal: asking.signal });
    results.innerHTML = response.ok ? await response.text() : "";
  } catch (error) {
    if (error.name !== "AbortError") results.replaceChildren();
    return;
  }
  options().forEach((option, index) => (option.id = `option-${index}`));
  highlight(options()[0]);
}

function highlight(option) {
  for (const each of options()) each.ariaSelected = each === option;
  field.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function run({ dataset }) {
  palette.close();
  if ("outside" in dataset) location.assign(dataset.url);
  else if (dataset.url) visit(dataset.url);
  else {
    const control = document.querySelector(`[data-action="${dataset.presses}"]`);
    release(control);
    press(control);
  }
}

field.oninput = () => (loading = load());
field.onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || (!step && event.key !== "Enter")) return;
  event.preventDefault();
  await loading; // Enter means the results for all that was typed.
  if (step) highlight(neighbour(options(), chosen(), step));
  else if (chosen()) run(chosen());
};
on("click", "#palette [role=option]", (option) => setTimeout(() => run(option)));
on("click", "#open-palette", open);
palette.onclick = ({ target }) => target === palette && palette.close();
document.addEventListener("keydown", (event) => {
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey) || event.altKey) return;
  event.preventDefault();
  open();
});
