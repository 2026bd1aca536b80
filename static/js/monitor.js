// The session monitor: stepping through sessions by key, and a transcript that comes from an agent's log.
import { applyEntries, followEnd } from "./conversation.js";
import { isPageKey, neighbour, on } from "./dom.js";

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
