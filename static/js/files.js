// The Files tab's left part: the worktree's tree, and finding a file by its name or its text.
import { on } from "./dom.js";
import { element, icon } from "./elements.js";
import { addressOf, filesIndex } from "./file_links.js";
import { visit } from "./pages.js";
import { folderOf, nameOf } from "./paths.js";

const MOST_IN_A_FOLDER = 1000;
const MOST_NAMES = 12;
const SHORTEST_SEARCH = 2;
const TYPING_PAUSE = 250;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const browser = () => document.querySelector(".browser");
const finder = () => document.getElementById("find-file");
const openPath = () => document.querySelector(".file-pane")?.dataset.path ?? "";
// Of the worktree that is shown. The folders stay open while other tabs are visited.
let tree = { index: null, opened: new Set() };
let drawn = { browser: null, version: "", path: "" };
let searching = Promise.resolve();

function fileLink(path, ...more) {
  const link = element("a", { href: addressOf(path), title: path }, icon("file"), element("span", { className: "truncate name" }, nameOf(path)), ...more);
  link.dataset.opensFile = path;
  return link;
}

/** The rows of a folder, from the paths below it. `prefix` is its own path with a slash. */
function rowsOf(prefix, paths) {
  const groups = Map.groupBy(paths, (path) => path.slice(0, path.indexOf("/", prefix.length) + 1));
  const folders = [...groups.keys()].filter(Boolean).sort(byName);
  const files = (groups.get("") ?? []).sort(byName);
  const rows = [...folders, ...files].slice(0, MOST_IN_A_FOLDER).map((each) => (groups.has(each) ? folder(each, groups.get(each)) : fileLink(each)));
  return folders.length + files.length > rows.length ? [...rows, element("p", {}, browser().dataset.more)] : rows;
}

function folder(prefix, paths) {
  const summary = element("summary", {}, element("span", { className: "name" }, nameOf(prefix.slice(0, -1))));
  const details = element("details", { className: "fold" }, summary);
  const fill = () => details.childElementCount === 1 && details.append(element("div", {}, ...rowsOf(prefix, paths)));
  summary.dataset.folder = prefix;
  summary.onclick = () => (tree.opened.delete(prefix) || tree.opened.add(prefix), fill());
  details.open = tree.opened.has(prefix);
  if (details.open) fill();
  return details;
}

function drawTree(index, path) {
  for (let parent = folderOf(path); parent && path !== drawn.path; parent = folderOf(parent)) tree.opened.add(`${parent}/`);
  const list = document.getElementById("tree");
  const focused = list.contains(document.activeElement) && document.activeElement.dataset;
  list.replaceChildren(...(index.problem ? [element("p", { className: "danger" }, index.problem)] : rowsOf("", index.paths)));
  const rows = [...list.querySelectorAll("a, summary")];
  const current = rows.find(({ dataset }) => dataset.opensFile === path);
  current?.setAttribute("aria-current", "true");
  if (path !== drawn.path) current?.scrollIntoView({ block: "nearest" });
  if (focused) rows.find(({ dataset }) => dataset.opensFile === focused.opensFile && dataset.folder === focused.folder)?.focus();
}

function draw() {
  if (!browser()) return;
  const [index, path, isNew] = [filesIndex(), openPath(), browser() !== drawn.browser];
  if (tree.index !== index) tree = { index, opened: new Set() };
  if (isNew) {
    drawn = { browser: browser(), version: null, path: "" };
    index.update();
    searchLines();
  }
  if (!index.isKnown || (drawn.version === index.version && drawn.path === path)) return;
  drawTree(index, path);
  if (drawn.version !== index.version) showNames();
  Object.assign(drawn, { version: index.version, path });
}

function showNames() {
  const [list, typed] = [document.getElementById("found-names"), finder().value.trim()];
  const links = (typed ? filesIndex().find(typed, MOST_NAMES) : []).map((path) => fileLink(path, element("span", { className: "muted truncate" }, folderOf(path))));
  list.replaceChildren(...(links.length ? links : [element("p", {}, list.dataset.none)]));
}

/** One search at a time, and only for what is still in the field after a pause. */
function searchLines() {
  const [field, list, url] = [finder(), document.getElementById("found-lines"), browser().dataset.search];
  const typed = field.value;
  const pause = new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
  list.replaceChildren();
  list.ariaBusy = typed.trim().length >= SHORTEST_SEARCH;
  if (list.ariaBusy === "false") return;
  searching = Promise.all([pause, searching]).then(async () => {
    const response = field.value === typed && (await fetch(`${url}?q=${encodeURIComponent(typed)}`).catch(() => null));
    const html = response?.ok ? await response.text() : "";
    if (field.value === typed) Object.assign(list, { innerHTML: html, ariaBusy: false });
  });
}

function withSearch(address) {
  const url = new URL(address, location);
  if (finder()?.value) url.searchParams.set("q", finder().value);
  else url.searchParams.delete("q");
  return url.href;
}

for (const name of ["page", "refreshed", "paths"]) document.addEventListener(name, draw);
document.addEventListener("files-changed", () => browser() && filesIndex().update());
on("input", "#find-file", () => {
  history.replaceState(history.state, "", withSearch(location.href));
  showNames();
  searchLines();
});
// Before htmx, which would follow the link without the search.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target.closest("[data-opens-file], .to-tree");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (withSearch(link.href) === location.href) document.querySelector(".source")?.focus();
    visit(withSearch(link.href));
  },
  true,
);

// Safari gives a clicked link no focus, and without it the matches would give way to the file before the click.
on("mousedown", "#found", (_, event) => event.preventDefault());

async function openFirstMatch() {
  if (!filesIndex().isKnown) await filesIndex().update();
  if (!document.querySelector("#found a")) await searching;
  document.querySelector("#found a")?.click();
}

on("keydown", ".browser", (whole, event) => {
  const { key, target } = event;
  const rows = [finder(), ...whole.querySelectorAll("a, summary")].filter((each) => each.checkVisibility());
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const isOpen = target.matches("summary") ? target.parentElement.open : null;
  if (step) rows[rows.indexOf(target) + step]?.focus();
  else if (target === finder()) return key === "Enter" && target.value.trim() && openFirstMatch();
  else if (key === (isOpen ? "ArrowLeft" : "ArrowRight") && isOpen !== null) target.click();
  else if (key === "ArrowLeft") target.closest("details > div")?.previousElementSibling.focus();
  else return;
  event.preventDefault();
});
