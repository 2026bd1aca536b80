// The morning review: one card at a time, with the next ones fetched ahead.
import { on } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import { post } from "./forms.js";
import { hold } from "./guard.js";
import { refresh } from "./pages.js";
import { toast, words } from "./toasts.js";

const FETCHED_AHEAD = 2;
const byId = (id) => document.getElementById(id);
const card = () => document.querySelector(".morning-card");
const steps = () => [...byId("morning-strip").children];
const cards = new Map();
// Tasks whose approval is on its way.
const decided = new Set();
let latestMove;
let place = 0;

/** A card takes no approval at once, even if it is the one that was shown before. */
const holdBack = () => document.querySelectorAll("#page-morning [data-guarded]").forEach((button) => hold(button));
const isMoving = () => byId("page-morning").matches(".is-moving");

function fetchCard(id) {
  if (!cards.has(id)) {
    const read = async (response) => ({ isCard: response.ok, text: await response.text() });
    const answer = fetch(`${byId("morning-strip").dataset.url}/${id}`, { headers: { "HX-Request": "true" } })
      .then(read)
      .catch(() => ({ text: words.unreachable }));
    cards.set(id, answer);
    answer.then(({ isCard }) => isCard || cards.delete(id));
  }
  return cards.get(id);
}

/** Show a task's card, or with no id the list. */
async function show(id) {
  const [page, move] = [byId("page-morning"), (latestMove = {})];
  page.classList.add("is-moving");
  const { isCard, text } = id ? await fetchCard(id) : { isCard: true, text: "" };
  if (move !== latestMove || !page.isConnected) return;
  cards.delete(id); // A second look reads it anew.
  page.classList.remove("is-moving");
  if (!isCard) toast(text, { isError: true });
  byId("morning-card").innerHTML = isCard ? text : "";
  htmx.process(byId("morning-card"));
  restoreDrafts();
  arrive();
  refresh();
}

function arrive() {
  holdBack();
  markPlace();
  const diff = card()?.querySelector(".diff-view");
  if (diff) htmx.trigger(diff, "htmx:afterSwap");
  const pane = card()?.querySelector(".changes") ?? byId("morning-list");
  pane.focus({ preventScroll: true });
  card()?.querySelector(".panes").scrollTo(0, 0); // Changed tests take the focus as a page loads.
  const ahead = [...following().slice(0, 1), ...following().filter(isOpen).slice(0, FETCHED_AHEAD)].map((each) => each.dataset.task);
  for (const id of cards.keys()) if (!ahead.includes(id)) cards.delete(id);
  ahead.forEach(fetchCard);
}

function markPlace() {
  const id = card()?.dataset.task;
  history.replaceState(history.state, "", id ? `?task=${id}` : "?list");
  steps().forEach((step, index) => {
    step.classList.toggle("is-current", step.dataset.task === id);
    if (step.dataset.task === id) place = index;
  });
}

// A task that has left the list keeps its place between its neighbours.
const isListed = () => steps()[place]?.dataset.task === card().dataset.task;
const following = () => (card() ? steps().slice(place + isListed()) : []);
const preceding = () => (card() ? steps().slice(0, place) : steps());
const isOpen = ({ dataset }) => dataset.state !== "approved" && !decided.has(dataset.task);
const showNextOpen = () => show(following().find(isOpen)?.dataset.task);

const ACTIONS = {
  skip: () => show((card() ? following()[0] : steps().find(isOpen))?.dataset.task),
  back: () => preceding().length && show(preceding().at(-1).dataset.task),
  list: () => show(),
  async approve(button) {
    if (isMoving()) return;
    const id = card().dataset.task;
    decided.add(id);
    const stored = post(button.value, { expected: button.dataset.fingerprint });
    showNextOpen();
    await stored;
    decided.delete(id);
    cards.delete(id);
  },
  takeBack: (button) => post(button.value).then(holdBack),
  write() {
    byId("send-back").hidden = false;
    byId("send-back").elements.note.focus();
  },
  stopWriting() {
    byId("send-back").hidden = true;
    holdBack();
    card().querySelector(".changes").focus();
  },
  async land(button) {
    if (isMoving() || byId("page-morning").matches(".is-releasing")) return;
    const page = byId("page-morning");
    page.classList.add("is-releasing");
    show();
    await post(button.value);
    page.classList.remove("is-releasing");
  },
};
on("click", "[data-review]", (button) => button.checkVisibility() && ACTIONS[button.dataset.review](button));
on("click", "#morning-strip [data-task], #morning-list [data-task]", ({ dataset }, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(dataset.task);
});
on("keydown", "#send-back", (form, { key }) => key === "Escape" && setTimeout(ACTIONS.stopWriting));
on("saved", "#send-back", () => setTimeout(showNextOpen));
on("reload", ".morning-card .diff-view", () => show(card().dataset.task));

document.addEventListener("page", () => {
  cards.clear();
  if (byId("page-morning")) arrive();
});
document.addEventListener("refreshed", () => byId("page-morning") && markPlace());
