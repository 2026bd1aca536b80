// The tab's one websocket. After a reconnect it goes on from the last frame that it applied.
import { applyEntries } from "./conversation.js";
import { notify, wantsNotifications } from "./notifications.js";
import { currentPage, refresh } from "./pages.js";

const SIGNED_OUT = 4401;
const FROM_NOW = -1;
const position = { view: 0, event: 0, follow: null, language: document.documentElement.lang, notified: null };
let socket;
let failures = 0;

function tell(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function connect() {
  socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}/live`);
  socket.onopen = () => {
    if (failures) refresh();
    failures = 0;
    document.getElementById("offline").hidden = true;
    tell(position);
  };
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    if (frame.view !== position.view) return;
    applyEntries(frame.html);
    if (frame.stale) refresh();
    frame.notifications.forEach(notify);
    Object.assign(position, { event: frame.event, follow: frame.follow, notified: frame.notified });
    tell({});
  };
  socket.onclose = ({ code }) => {
    failures += 1;
    document.getElementById("offline").hidden = failures < 2;
    // A refused socket does not say why; a page finds out if the login is gone.
    if (code === SIGNED_OUT || failures % 5 === 0) refresh();
    setTimeout(connect, Math.min(250 * 2 ** failures, 3000));
  };
}

document.addEventListener("page", () => {
  const follow = document.getElementById("transcript")?.dataset.follow;
  position.view += 1;
  position.event = Number(currentPage().dataset.event);
  position.follow = follow ? JSON.parse(follow) : null;
  position.notified = wantsNotifications() ? (position.notified ?? FROM_NOW) : null;
  tell(position);
});
document.addEventListener("notifying", () => {
  position.view += 1;
  position.notified = wantsNotifications() ? FROM_NOW : null;
  tell(position);
});

connect();
