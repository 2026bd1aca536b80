// The composer: its policy and caveat follow the agent that is picked.
import "./attachments.js";
import "./commands.js";
import { followEnd } from "./conversation.js";
import { on } from "./dom.js";

function showCaveat() {
  const { harness_id: harness, permissions } = document.getElementById("composer")?.elements ?? {};
  if (!harness) return;
  const caveat = permissions.value === "auto" ? "" : harness.selectedOptions[0]?.dataset.caveat;
  document.getElementById("caveat").textContent = caveat;
}

function choose(select, value) {
  if (select.value === value) return;
  select.value = value;
  select.dataset.touched = "";
  select.dispatchEvent(new Event("change", { bubbles: true }));
}

on("change", "#composer select", (select) => {
  const { harness_id: harness, permissions, mode, session } = select.form.elements;
  const chosen = select.selectedOptions[0].dataset;
  const sessionHarness = session?.selectedOptions?.[0].dataset.harness;
  if (select === harness) {
    if (sessionHarness && sessionHarness !== harness.value) session.value = "";
    choose(permissions, chosen.policy);
  }
  if (select === session && sessionHarness) choose(harness, sessionHarness);
  // In such a mode the agent never asks, so no other policy would be in force.
  if (select === mode && "unasked" in chosen) choose(permissions, "auto");
  if (select === permissions && select.value !== "auto" && "unasked" in (mode.selectedOptions[0]?.dataset ?? {})) mode.value = "";
  showCaveat();
});

// The agent starts while the prompt is typed. A draft that is only put back starts nothing.
const ASK_AGAIN_MS = 60_000;
let started = { request: "", at: 0 };
function startAhead(form, event) {
  if (!event.isTrusted || !form.dataset.startAhead || !form.elements.prompt.value.trim()) return;
  const body = new URLSearchParams([...new FormData(form)].filter(([name]) => !["prompt", "attachments"].includes(name)));
  const request = `${form.dataset.startAhead}?${body}`;
  if (request === started.request && Date.now() - started.at < ASK_AGAIN_MS) return;
  started = { request, at: Date.now() };
  fetch(form.dataset.startAhead, { method: "POST", body }).catch(() => null);
}
on("input", "#composer", startAhead);

let sent = "";
on("htmx:beforeRequest", "#composer", ({ elements }) => (sent = elements.prompt.value));
on("saved", "#composer", ({ elements }) => {
  elements.prompt.value = elements.prompt.value.replace(sent, ""); // More may have been typed meanwhile.
  if (elements.prompt.value) elements.prompt.dispatchEvent(new Event("input", { bubbles: true }));
  if (elements.session?.value === "new") elements.session.value = "";
  else if (elements.session) elements.session.dataset.touched = "";
  started.at = 0;
  followEnd();
});
document.addEventListener("page", showCaveat);
document.addEventListener("refreshed", showCaveat);
