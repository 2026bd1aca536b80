// Paths in a task's transcript open in its Files tab, if the worktree has such a file.
import { on } from "./dom.js";
import { visit } from "./pages.js";
import { indexAt } from "./paths.js";

const CANDIDATES = "[data-path], .diff figcaption .truncate, .prose :is(:not(pre, a) > code, a:not([href]))";
const PLACE = /^(?:\.\/)?(?<path>[^\n]*?[^\s:#])(?:(?::|#L)(?<first>\d+)(?:-L?(?<last>\d+)|:\d+)?)?$/;
const PAUSE = 400;
const filesTab = () => document.getElementById("tab-link-files");
const transcript = () => document.getElementById("transcript");
let planned = null;
let stamp = "";

export const filesIndex = () => indexAt(filesTab()?.dataset.paths);

export function addressOf(path, lines = "") {
  return `${filesTab().getAttribute("href")}&${new URLSearchParams({ path, ...(lines && { line: lines }) })}`;
}

function placeIn(candidate) {
  const text = (candidate.dataset.path ?? candidate.textContent).replace(`${filesTab().dataset.root}/`, "");
  const place = text.length < 500 && text.match(PLACE)?.groups;
  return place && ("path" in candidate.dataset || /[./]/.test(place.path)) ? place : null;
}

function link() {
  const index = filesIndex();
  for (const candidate of index ? (transcript()?.querySelectorAll(CANDIDATES) ?? []) : []) {
    const place = placeIn(candidate);
    if (place && !index.isKnown) return void index.update();
    const path = place && index.named(place.path);
    if (Boolean(path) === "address" in candidate.dataset) continue;
    if (path) candidate.dataset.address = addressOf(path, [place.first, place.last].filter(Boolean).join("-"));
    else delete candidate.dataset.address;
    if (candidate.closest("summary")) continue; // A control cannot hold another.
    candidate.role = path ? "link" : null;
    if (path) candidate.tabIndex = 0;
    else candidate.removeAttribute("tabindex");
  }
}

/** The files may be others once a tool has ended or a turn has changed some. */
function noteChanges() {
  const now = [".changed", ".tool .outcome .success"].map((each) => transcript()?.querySelectorAll(each).length).join();
  if (stamp && stamp !== now) {
    document.dispatchEvent(new CustomEvent("files-changed"));
    if (filesIndex()?.isKnown) filesIndex().update();
  }
  stamp = now;
}

function linkSoon() {
  planned ??= setTimeout(() => {
    planned = null;
    noteChanges();
    link();
  }, PAUSE);
}

const growth = new MutationObserver(linkSoon);
document.addEventListener("page", () => {
  growth.disconnect();
  stamp = "";
  noteChanges();
  if (document.querySelector(".workbench #transcript")) growth.observe(transcript(), { childList: true, subtree: true, characterData: true });
  linkSoon();
});
document.addEventListener("refreshed", linkSoon);
document.addEventListener("paths", link);

on("click", "#transcript [data-address]", ({ dataset }, event) => {
  if (!getSelection().isCollapsed) return;
  event.preventDefault();
  visit(dataset.address);
});
on("keydown", "#transcript [data-address]", ({ dataset }, { key }) => key === "Enter" && visit(dataset.address));
