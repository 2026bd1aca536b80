// The Diff tab: files load as they come into sight, and lines take comments.
import { isPageKey, isTyping, neighbour, on } from "./dom.js";
import { draftsUnder, restoreDrafts } from "./drafts.js";
import { post } from "./forms.js";

const LINE_HEIGHT = 20;
const view = () => document.querySelector(".diff-view");
const files = () => [...document.querySelectorAll(".file")];
const reload = () => view() && htmx.trigger(view(), "reload");
let place;
// Comments that are being written, by their drafts' names. They outlive a new diff, another layout and another tab.
const writing = new Map();
const draftPrefix = (file) => `line-comment:${file.dataset.worktree}:${encodeURIComponent(file.dataset.path)}:`;

/** The form for a comment on a line of one version of the file. Its draft's name holds all that a reload needs. */
function commentForm(file, side, line, blob) {
  const name = draftPrefix(file) + [side, line, blob].join(":");
  if (writing.has(name)) return writing.get(name);
  const form = document.getElementById("new-line-comment").content.firstElementChild.cloneNode(true);
  const values = { path: file.dataset.path, blob, line, is_removed_line: side === "old" ? "true" : "" };
  for (const [field, value] of Object.entries(values)) form.elements[field].value = value;
  form.action = `${file.dataset.worktree}/comment`;
  form.dataset.side = side;
  form.elements.text.dataset.draft = name;
  writing.set(name, form);
  return form;
}

function placeForm(file, form) {
  const [body, { side }, { line, blob }] = [file.querySelector(".file-body"), form.dataset, form.elements];
  const row = blob.value === file.dataset[side] && body.querySelector(`.code-row > [data-${side}="${line.value}"]`)?.parentElement;
  const note = form.querySelector("[data-elsewhere]");
  Object.assign(note, { hidden: Boolean(row), textContent: note.dataset.elsewhere.replace("{line}", line.value) });
  if (row) row.after(form);
  else body.prepend(form);
  htmx.process(form);
}

function putBackComments(file) {
  const prefix = draftPrefix(file);
  for (const name of draftsUnder(prefix)) commentForm(file, ...name.slice(prefix.length).split(":"));
  for (const [name, form] of writing) if (name.startsWith(prefix)) placeForm(file, form);
  restoreDrafts();
}

async function load(file) {
  const { worktree, path, old, new: now, asked, whole } = file.dataset;
  const layout = view().id.endsWith("split") ? "split" : "unified";
  const query = new URLSearchParams({ path, old, new: now, layout, ...(asked && { asked }), ...(whole && { whole }) });
  const body = file.querySelector(".file-body");
  const response = await fetch(`${worktree}/diff?${query}`).catch(() => null);
  if (!response?.ok) return void setTimeout(() => inSight.observe(body), 3000);
  body.innerHTML = await response.text();
  body.style.height = "";
  body.classList.add("is-loaded");
  htmx.process(body);
  putBackComments(file);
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
// Both for the diff and for the files that follow its first ones.
on("htmx:afterSwap", ".diff-view", (element, { target }) => {
  if (target === element) inSight.disconnect();
  else if (!target.querySelector(".file-body:not([data-watched])")) return;
  for (const body of element.querySelectorAll(".file-body:not([data-watched])")) {
    body.dataset.watched = "";
    if (body.matches(".is-loaded")) putBackComments(body.parentElement);
    else {
      body.style.height = `${Math.min(Number(body.dataset.lines) + 4, 300) * LINE_HEIGHT}px`;
      body.parentElement.style.containIntrinsicHeight = `auto ${body.style.height}`;
      inSight.observe(body);
    }
  }
  const file = document.getElementById(place);
  if (file && file !== files()[0]) file.scrollIntoView();
  if (file) place = undefined;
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
  uncomment: (file, button) => post(button.value).then(() => (file ? load(file) : reload())),
  viewed(file, box) {
    post(`${file.dataset.worktree}/viewed`, { path: file.dataset.path, version: box.checked ? box.value : "" });
    file.classList.toggle("is-folded", box.checked);
    document.querySelector(`[data-show="${file.id}"]`).classList.toggle("is-viewed", box.checked);
    file.scrollIntoView({ block: "nearest" });
  },
};
on("click", "[data-file]", (control) => ACTIONS[control.dataset.file](control.closest(".file"), control));
on("click", "[data-reload-diff]", reload);
document.addEventListener("undone", ({ detail: url }) => url.startsWith("/line-comment/") && reload());
on("saved", "#file-editor", reload);
on("click", "[data-show]", ({ dataset }) => {
  const file = document.getElementById(dataset.show);
  if (!file) place = dataset.show; // It is shown when it arrives.
  file?.classList.remove("is-folded");
  show(file);
});

on("click", ".file .code-row > button", (number) => {
  const file = number.closest(".file");
  const side = "new" in number.dataset ? "new" : "old";
  const form = commentForm(file, side, number.dataset[side], file.dataset[side]);
  placeForm(file, form);
  form.elements.text.focus();
});
on("closed", "form.line-comment", (form) => writing.delete(form.elements.text.dataset.draft) && setTimeout(() => form.remove()));
on("saved", ".stray-drafts form", () => setTimeout(reload));
// From the dialog that sends the review, which stays open.
on("click", "[data-drops-draft]", async (button) => {
  if (!(await post(button.value))) return;
  button.closest(".row").remove();
  reload();
});
on("saved", ".file form", (form) => {
  const file = form.closest(".file");
  setTimeout(() => load(file).then(() => file.contains(document.activeElement) || file.focus({ preventScroll: true })));
});

on("keydown", ".code", (code, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !(code.closest("dialog") ? !isTyping(event) : isPageKey(event))) return;
  event.preventDefault();
  neighbour([...code.querySelectorAll(".code-row > button")], event.target, step).focus();
});
document.addEventListener("keydown", (event) => {
  if (!files().length || !isPageKey(event)) return;
  const step = { "]": 1, "[": -1 }[event.key];
  if (step) show(neighbour(files(), document.activeElement.closest(".file"), step));
  else if (event.key === "x") current()?.querySelector("[data-file=viewed]").click();
});
