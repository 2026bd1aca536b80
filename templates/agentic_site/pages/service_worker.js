// Keeps the offline page and nothing else. It names the language, so that another one installs it anew.
{% get_current_language as language %}const CACHE = "offline-{{ language }}";
const OFFLINE = "{% url 'offline' %}";
const PROXY_ALONE = [502, 504];

self.addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.add(OFFLINE)).then(() => self.skipWaiting()));
});

self.addEventListener("activate", (event) => {
  const dropOthers = (names) => Promise.all(names.filter((name) => name !== CACHE).map((name) => caches.delete(name)));
  event.waitUntil(caches.keys().then(dropOthers).then(() => self.clients.claim()));
});

self.addEventListener("fetch", (event) => {
  const { destination, method, url } = event.request;
  if (destination !== "document" || method !== "GET" || new URL(url).pathname.startsWith("/api/")) return;
  const offline = () => caches.match(OFFLINE, { ignoreVary: true });
  event.respondWith(fetch(event.request).then((answer) => (PROXY_ALONE.includes(answer.status) ? offline() : answer), offline));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

/** An open tab goes there by itself, which keeps what was typed in it. */
async function show(path) {
  const tabs = await self.clients.matchAll({ type: "window" });
  const isOfTheApp = ({ frameType, url }) => frameType === "top-level" && !/^\/(admin|api)\//.test(new URL(url).pathname);
  const tab = tabs.find(isOfTheApp);
  if (!tab) return self.clients.openWindow(path);
  tab.postMessage(path);
  return tab.focus();
}
