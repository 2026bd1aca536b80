// The Diff tab: files load as they come into sight, and lines take comments.
import { isPageKey, neighbour, on } from "./dom.js";
import { post } from "./forms.js";

const LINE_HEIGHT = 20;
const view = () => document.querySelector(".diff-view");
const files = () => [...document.querySelectorAll(".file")];
const reload = () => view() && htmx.trigger(view(), "reload");
let place;

async function load(file) {
  const { worktree, path, old, new: now, asked, whole } = file.dataset;
  const layout = view().id.endsWith("split") ? "split" : "unified";
  const query = new URLSearchParams({ path, old, new: now, layout, ...(asked && { asked }), ...(whole && { whole }) });
  const body = file.querySelector(".file-body");
  const response = await fetch(`${worktree}/diff?${query}`).catch(() => null);
  if (!response?.ok) return void setTimeout(() => inSight.observe(body), 3000);
  // Comments that are being written in it stay, each under its line.
  const writing = [...body.querySelectorAll("form.line-comment")];
  body.innerHTML = await response.text();
  body.style.height = "";
  body.classList.add("is-loaded");
  htmx.process(body);
  for (const form of writing) (body.querySelector(form.dataset.under)?.parentElement ?? body.lastElementChild).after(form);
}

const inSight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    inSight.unobserve(target);
    load(target.closest(".file"));
  }
}, { rootMargin: "600px", scrollMargin: "600px" });

function show(file) {
  file?.scrollIntoView();
  file?.focus({ preventScroll: true });
}

const current = () => document.activeElement.closest(".file") ?? files().find((each) => each.getBoundingClientRect().bottom > view().getBoundingClientRect().top + 50);

on("htmx:beforeSwap", ".diff-view", (element, { target }) => target === element && (place = current()?.id));
on("htmx:afterSwap", ".diff-view", (element, { target }) => {
  if (target !== element) return;
  inSight.disconnect();
  for (const body of element.querySelectorAll(".file-body:not(.is-loaded)")) {
    body.style.height = `${Math.min(Number(body.dataset.lines) + 4, 300) * LINE_HEIGHT}px`;
    inSight.observe(body);
  }
  if (place && place !== files()[0]?.id) document.getElementById(place)?.scrollIntoView();
});

const ACTIONS = {
  fold: (file) => file.classList.toggle("is-folded"),
  asked(file) {
    file.dataset.asked = "1";
    load(file);
  },
  whole(file) {
    Object.assign(file.dataset, { asked: "1", whole: "1" });
    load(file);
  },
  edit: ({ dataset }) => htmx.ajax("GET", `${dataset.worktree}/edit?path=${encodeURIComponent(dataset.path)}`, { source: "#toasts", target: "#dialog", swap: "innerHTML" }),
  discard: ({ dataset }) => post(`${dataset.worktree}/discard`, { path: dataset.path }).then(reload),
  uncomment: (file, button) => post(button.value).then(() => load(file)),
  viewed(file, box) {
    post(`${file.dataset.worktree}/viewed`, { path: file.dataset.path, version: box.checked ? box.value : "" });
    file.classList.toggle("is-folded", box.checked);
    document.querySelector(`[data-show="${file.id}"]`).classList.toggle("is-viewed", box.checked);
    file.scrollIntoView({ block: "nearest" });
  },
};
on("click", "[data-file]", (control) => ACTIONS[control.dataset.file](control.closest(".file"), control));
on("click", "[data-reload-diff]", reload);
on("saved", "#file-editor", reload);
on("click", "[data-show]", ({ dataset }) => {
  const file = document.getElementById(dataset.show);
  file.classList.remove("is-folded");
  show(file);
});

on("click", ".code-row > button", (number) => {
  const file = number.closest(".file");
  const side = "new" in number.dataset ? "new" : "old";
  const form = document.getElementById("new-line-comment").content.firstElementChild.cloneNode(true);
  const values = { path: file.dataset.path, blob: file.dataset[side], line: number.dataset[side], is_removed_line: side === "old" ? "true" : "" };
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  form.action = `${file.dataset.worktree}/comment`;
  form.dataset.under = `.code-row > [data-${side}="${values.line}"]`;
  number.parentElement.after(form);
  htmx.process(form);
  form.elements.text.focus();
});
on("closed", "form.line-comment", (form) => setTimeout(() => form.remove()));
on("saved", ".file form", (form) => {
  const file = form.closest(".file");
  setTimeout(() => load(file).then(() => file.contains(document.activeElement) || file.focus({ preventScroll: true })));
});

on("keydown", ".code", (code, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !isPageKey(event)) return;
  event.preventDefault();
  neighbour([...code.querySelectorAll(".code-row > button")], event.target, step).focus();
});
document.addEventListener("keydown", (event) => {
  if (!files().length || !isPageKey(event)) return;
  const step = { "]": 1, "[": -1 }[event.key];
  if (step) show(neighbour(files(), document.activeElement.closest(".file"), step));
  else if (event.key === "x") current()?.querySelector("[data-file=viewed]").click();
});
