// What needs you, outside the page: the system's notifications, and a badge on the tab and on the installed app.
import { on } from "./dom.js";
import { visit } from "./pages.js";

const SETTING = "notify-here";
const icon = document.querySelector("link[rel=icon]");
const plainIcon = icon.href;
const titles = { plain: "", shown: null };
const permission = () => ("Notification" in window && navigator.serviceWorker ? Notification.permission : "none");

export const wantsNotifications = () => permission() === "granted" && localStorage.getItem(SETTING) === "true";

/** Every tab is told. They use one tag, so the system shows it once. */
export async function notify({ id, kind, title, body, path }) {
  const isInView = document.hasFocus() && new URL(path, location).pathname === location.pathname;
  if (!wantsNotifications() || (isInView && kind !== "test")) return;
  const worker = await navigator.serviceWorker.ready;
  await worker.showNotification(title, { body, tag: `agentic-${id}`, data: path, icon: icon.dataset.large });
}

function showBadge() {
  const count = Number(document.getElementById("sidebar-main").dataset.needs);
  if (document.title !== titles.shown) titles.plain = document.title;
  document.title = count ? `(${count}) ${titles.plain}` : titles.plain;
  titles.shown = document.title;
  const href = count ? new URL(icon.dataset.badged, location).href : plainIcon;
  if (icon.href !== href) icon.href = href;
  navigator.setAppBadge?.(count).catch(() => {});
}

function showSetting() {
  const box = document.getElementById(SETTING);
  if (!box) return;
  Object.assign(box, { checked: wantsNotifications(), disabled: ["denied", "none"].includes(permission()) });
  for (const note of document.querySelectorAll("[data-permission]")) {
    note.hidden = !note.dataset.permission.includes(permission());
  }
}

on("change", `#${SETTING}`, async ({ checked }) => {
  localStorage.setItem(SETTING, checked);
  if (checked) await Notification.requestPermission();
  showSetting();
  document.dispatchEvent(new CustomEvent("notifying"));
});
addEventListener("storage", ({ key }) => key === SETTING && document.dispatchEvent(new CustomEvent("notifying")));
for (const moment of ["page", "refreshed"]) document.addEventListener(moment, () => queueMicrotask(showBadge));
document.addEventListener("page", showSetting);

navigator.serviceWorker?.register("/service-worker.js").catch(() => {}); // The app works without it.
navigator.serviceWorker?.addEventListener("message", ({ data }) => visit(data));
