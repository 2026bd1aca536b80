// Moving between pages, and keeping the one that is shown up to date.
import { morph, on } from "./dom.js";

const PAUSE_BETWEEN_REFRESHES = 200;
const scrollPositions = new Map();
let isRefreshing = false;
let isStale = false;

export const currentPage = () => document.querySelector("main");

/** Tell the other modules that a new page is there. */
export function announcePage() {
  document.dispatchEvent(new CustomEvent("page"));
}

export function visit(url) {
  if (new URL(url, location).href === location.href) return refresh();
  const link = Object.assign(document.createElement("a"), { href: url, hidden: true });
  document.body.append(link);
  htmx.process(link);
  link.addEventListener("htmx:afterRequest", () => setTimeout(() => link.remove()));
  link.click();
}

/** Fetch this page again and morph its live regions. Calls that overlap are folded into one more. */
export async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    await refreshOnce().catch(() => {}); // The socket reports being offline, and asks again when back.
    await new Promise((resume) => setTimeout(resume, document.hidden ? 2000 : PAUSE_BETWEEN_REFRESHES));
  }
  isRefreshing = false;
}

async function refreshOnce() {
  const url = location.href;
  const load = async (headers) => {
    const response = await fetch(url, { headers });
    if (response.status === 401) {
      location.reload();
      throw new Error("Signed out"); // Parsing the login page here would breach this one's content policy.
    }
    return new DOMParser().parseFromString(await response.text(), "text/html");
  };
  let next = await load({ "X-Refresh": "true" });
  // It has become another page, as when its task was deleted, so the live regions are not enough.
  if (next.querySelector("main").id !== currentPage().id) next = await load({});
  if (url !== location.href) return;
  if (document.body.matches(".is-dragging")) return void (isStale = true);
  if (next.documentElement.lang !== document.documentElement.lang) return location.reload(); // Drafts are kept.
  document.title = next.title;
  show(next);
}

/** Go to a page that is here already. htmx restores the entries of the history that are marked as its own. */
export function showFetched(url, next) {
  history.replaceState({ htmx: true }, "");
  history.pushState({ htmx: true }, "", url);
  document.title = next.title;
  document.body.classList.remove("drawer-open");
  show(next);
}

function show(next) {
  const page = next.querySelector("main");
  const isNewPage = page.id !== currentPage().id;
  if (isNewPage) {
    currentPage().replaceWith(page);
    htmx.process(page);
  }
  for (const region of next.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(region.id);
    if (shown) morph(shown, region);
  }
  if (isNewPage) {
    if (!document.querySelector("dialog[open]")) (page.querySelector("[data-focus]") ?? page).focus();
    announcePage();
  }
  document.dispatchEvent(new CustomEvent("refreshed"));
}

htmx.defineExtension("page", {
  handleSwap(style, target, fragment) {
    if (style !== "page") return false;
    document.body.classList.remove("drawer-open");
    const [page, wasOnTool] = [currentPage(), document.querySelector(".tool-tab") !== null];
    show(fragment);
    // On a narrow screen the conversation comes back above the panels, and would push the picked one out of sight.
    if (wasOnTool && page === currentPage() && !document.querySelector(".tool-tab, .composer:focus-within")) {
      document.getElementById("task-side").scrollIntoView({ block: "nearest" });
    }
    return [];
  },
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status === 401) location.reload();
  else if (detail.boosted && detail.isError && detail.serverResponse.includes("<main")) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});

document.addEventListener("htmx:historyRestore", () => {
  const scroller = document.querySelector("[data-scroll]");
  if (scroller) scroller.scrollTop = scrollPositions.get(location.href) ?? 0;
  announcePage();
  refresh();
});

document.addEventListener(
  "scroll",
  ({ target }) => target.matches?.("[data-scroll]") && scrollPositions.set(location.href, target.scrollTop),
  true,
);
on("click", "[data-scroll-top]", (link) => link.closest(".scroller").scrollTo(0, 0));

// For what changes with no timeline event, such as a process's log.
setInterval(() => !document.hidden && document.querySelector("[data-poll]") && refresh(), 1000);
// For what other programs change, such as files. The page is fetched only when its stamp is another.
async function watch() {
  for (const { dataset } of document.hidden ? [] : document.querySelectorAll("[data-watch]")) {
    const response = await fetch(dataset.watch).catch(() => null);
    if (response?.ok && (await response.text()) !== dataset.stamp) await refresh();
  }
}
(function keepWatching() {
  watch().finally(() => setTimeout(keepWatching, 600));
})();
// Keeps ages such as "5 minutes ago" true.
setInterval(() => document.hidden || refresh(), 60_000);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
