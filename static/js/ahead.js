// Fetches the task that is likely to be opened next: the one under the pointer, or the next in the way that j or k went.
import { isTyping, neighbour, on } from "./dom.js";
import { showFetched } from "./pages.js";

const TASK = /^\/task\/\d+$/;
const RESTING_PAUSE = 80;
const AFTER_ARRIVING = 120;
const KEPT_FOR = 30_000;
const walked = () => [...document.querySelectorAll("[data-walk]")];
const leadsToAnotherTask = (link) => TASK.test(link.getAttribute("href")) && link.pathname !== location.pathname && !link.target;
let fetched = null;
let planned;
let step = 0;

const isAtHand = (link) => fetched?.url === link.href && Date.now() - fetched.at < KEPT_FOR;

async function load(url) {
  const response = await fetch(url).catch(() => null);
  const text = response?.ok && !response.redirected && (await response.text().catch(() => null));
  return text ? new DOMParser().parseFromString(text, "text/html") : null;
}

function plan(find, pause) {
  clearTimeout(planned);
  planned = setTimeout(() => {
    const link = find();
    if (link && leadsToAnotherTask(link) && !isAtHand(link)) fetched = { url: link.href, at: Date.now(), page: load(link.href) };
  }, pause);
}

on("mouseover", "a[href^='/task/']", (link) => plan(() => link.matches(":hover") && link, RESTING_PAUSE));
document.addEventListener("keydown", (event) => (step = (!isTyping(event) && { j: 1, k: -1 }[event.key]) || 0));
document.addEventListener("pointerdown", () => (step = 0));
// Whatever changed this page may have changed that one. Should it change later still, its own socket tells it so.
document.addEventListener("refreshed", () => {
  fetched = null;
  if (step) plan(() => neighbour(walked(), document.querySelector("[data-walk][aria-current]"), step), AFTER_ARRIVING);
});
document.addEventListener("htmx:beforeRequest", ({ detail }) => detail.requestConfig.verb === "get" || (fetched = null));

on("htmx:confirm", "a", async (link, event) => {
  if (!isAtHand(link)) return;
  event.preventDefault();
  const [from, own] = [location.href, fetched];
  const page = await own.page;
  if (location.href !== from) return;
  fetched = null;
  if (page) showFetched(own.url, page);
  else event.detail.issueRequest();
});
