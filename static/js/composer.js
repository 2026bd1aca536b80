// The policy and its caveat follow the agent that is picked.
import { followEnd } from "./conversation.js";
import { on } from "./dom.js";

function showCaveat() {
  const { harness_id: harness, permissions } = document.getElementById("composer")?.elements ?? {};
  if (!harness) return;
  const caveat = permissions.value === "auto" ? "" : harness.selectedOptions[0]?.dataset.caveat;
  document.getElementById("caveat").textContent = caveat;
}

on("change", "#composer select", (select) => {
  if (select.name === "harness_id") {
    select.form.elements.permissions.value = select.selectedOptions[0].dataset.policy;
    select.form.elements.permissions.dataset.touched = "";
  }
  showCaveat();
});
on("saved", "#composer", ({ elements }) => {
  elements.prompt.value = "";
  if (elements.new_session) elements.new_session.checked = false;
  followEnd();
});
document.addEventListener("page", showCaveat);
document.addEventListener("refreshed", showCaveat);
