// The composer: its policy and caveat follow the agent that is picked.
import "./attachments.js";
import "./completions.js";
import "./marks.js";
import { followEnd } from "./conversation.js";
import { on } from "./dom.js";

function showCaveat(form) {
  const caveat = form.querySelector(".caveat");
  if (caveat) caveat.textContent = form.elements.harness_id.selectedOptions[0]?.dataset.caveat ?? "";
}

function choosePolicy(form, policy) {
  const [menu, { permissions, mode }] = [form.querySelector(".policy"), form.elements];
  permissions.value = menu.dataset.policy = policy;
  menu.dataset.touched = "";
  for (const button of menu.querySelectorAll("button")) button.ariaPressed = button.value === policy;
  menu.querySelector(".policy-name").textContent = menu.querySelector("[aria-pressed=true]").textContent;
  if (policy !== "auto" && "unasked" in (mode?.selectedOptions[0]?.dataset ?? {})) mode.value = "";
}

on("click", ".policy button", ({ form, value }) => choosePolicy(form, value));
on("change", ".composer select", (select) => {
  const { harness_id: harness, mode, session } = select.form.elements;
  const chosen = select.selectedOptions[0].dataset;
  const sessionHarness = session?.selectedOptions?.[0].dataset.harness;
  if (select === harness) {
    if (sessionHarness && sessionHarness !== harness.value) session.value = "";
    choosePolicy(select.form, chosen.policy);
  }
  if (select === session && sessionHarness && sessionHarness !== harness.value) {
    harness.value = sessionHarness;
    harness.dataset.touched = "";
    harness.dispatchEvent(new Event("change", { bubbles: true }));
  }
  // In such a mode the agent never asks, so no other policy would be in force.
  if (select === mode && "unasked" in chosen) choosePolicy(select.form, "auto");
  showCaveat(select.form);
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
document.addEventListener("refreshed", () => document.querySelectorAll(".composer").forEach(showCaveat));
