// The session monitor: stepping through sessions by key, a transcript that comes from an agent's log, and comments on a diff.
import { applyEntries, followEnd } from "./conversation.js";
import { isPageKey, neighbour, on } from "./dom.js";
import { draftsUnder, dropDrafts, restoreDrafts } from "./drafts.js";

document.addEventListener("keydown", (event) => {
  const step = { "]": 1, "[": -1 }[event.key];
  const sessions = [...document.querySelectorAll("[data-step]")];
  const isChord = (event.ctrlKey || event.metaKey) && !event.altKey;
  if (!step || !sessions.length || !(isChord || isPageKey(event))) return;
  event.preventDefault();
  neighbour(sessions, document.activeElement, step).focus();
});

on("change", "[form=pick]", (box) => box.toggleAttribute("data-touched", box.checked));

let asked = 0;
document.addEventListener("refreshed", async () => {
  const list = document.querySelector(".from-log #transcript");
  if (!list) return;
  const number = ++asked;
  const response = await fetch(list.dataset.url).catch(() => null);
  const html = response?.ok && (await response.text());
  if (html && number === asked && list.isConnected) showLatest(list, html);
});

/** What the reader has loaded stays, unless the latest entries do not follow on from it, as after a rewrite. */
function showLatest(list, html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  const latest = [...content.querySelectorAll(".entry")];
  const first = latest.length && document.getElementById(latest[0].id);
  if (!first) {
    list.replaceChildren(content);
    htmx.process(list);
    return followEnd();
  }
  const ids = new Set(latest.map(({ id }) => id));
  for (const entry of list.querySelectorAll(`#${first.id} ~ .entry`)) if (!ids.has(entry.id)) entry.remove();
  applyEntries(latest.map((entry) => entry.outerHTML));
}

const draftPrefix = () => `session-remark:${document.getElementById("folder-diff").dataset.sessionId}:`;
const placeOf = (number) => JSON.stringify([number.closest(".diff").dataset.path, Number(number.textContent), number.matches(".removed"), number.nextElementSibling.textContent]);

/** A field for a comment. Its draft's name has the line's place, so it comes back when the diff is opened again. */
function newRemark(place) {
  const remark = document.getElementById("new-remark").content.firstElementChild.cloneNode(true);
  remark.querySelector("[name=place]").value = place;
  remark.querySelector("code").textContent = JSON.parse(place).slice(0, 2).join(":");
  remark.querySelector("textarea").dataset.draft = draftPrefix() + place;
  return remark;
}

on("click", "#folder-diff .code-row > button", (number) => {
  const row = number.parentElement;
  if (!row.nextElementSibling?.matches(".line-comment")) row.after(newRemark(placeOf(number)));
  row.nextElementSibling.querySelector("textarea").focus();
});
on("click", "[data-drops-remark]", (button) => {
  dropDrafts(button.closest(".line-comment"));
  button.closest(".line-comment").remove();
});
on("htmx:afterSwap", "#dialog", (dialog, { target }) => {
  const names = target === dialog && dialog.querySelector("#new-remark") ? draftsUnder(draftPrefix()) : [];
  if (!names.length) return;
  const rows = new Map([...dialog.querySelectorAll(".code-row > button")].map((number) => [placeOf(number), number.parentElement]));
  for (const place of names.map((name) => name.slice(draftPrefix().length))) {
    if (rows.has(place)) rows.get(place).after(newRemark(place));
    else document.getElementById("stray-remarks").append(newRemark(place));
  }
  restoreDrafts();
});
