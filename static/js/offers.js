// What the picked agent offers. The server's cache fills the pickers at once; the agent is asked only on first use.
import { on } from "./dom.js";

const NOTHING = { models: [], modes: [], efforts: {}, commands: [], current: "", error: "" };
const fields = () => document.getElementById("composer")?.elements ?? {};
let shown = { form: null, harness: "", text: "" };
export let offers = NOTHING;

async function load(ask) {
  const select = fields().harness_id;
  const harness = select?.value;
  if (!harness) return;
  if (shown.form !== select.form || shown.harness !== harness) show(harness, JSON.stringify(NOTHING));
  const response = await fetch(`/api/harnesses/${encodeURIComponent(harness)}/models?ask=${ask}`).catch(() => null);
  const text = response?.ok && (await response.text());
  if (text && text !== shown.text && fields().harness_id?.value === harness) show(harness, text);
}

function show(harness, text) {
  const { model, effort, mode } = fields();
  for (const select of shown.form === model.form && shown.harness !== harness ? [model, effort, mode] : []) {
    select.value = select.dataset.last = "";
  }
  shown = { form: model.form, harness, text };
  offers = JSON.parse(text);
  const current = offers.models.find(({ value }) => value === offers.current)?.name ?? offers.current;
  fill(model, current ? `${current} (${model.dataset.isDefault})` : model.dataset.default, offers.models);
  fill(mode, mode.dataset.default, offers.modes);
  showEfforts();
  model.title = offers.error;
  mode.parentElement.hidden = !offers.modes.length;
  document.dispatchEvent(new CustomEvent("offers"));
}

// A model that no run has used yet is taken to have the efforts of the last one that had any.
function showEfforts() {
  const { model, effort } = fields();
  const guess = Object.values(offers.efforts).findLast((each) => each.length) ?? [];
  const choices = (offers.efforts[model.value || offers.current] ?? guess).filter(({ value }) => value !== "default");
  fill(effort, effort.dataset.default, choices);
  effort.parentElement.hidden = !choices.length;
}

function fill(select, defaultName, choices) {
  const last = choices.find(({ value, asks = true }) => asks && value === select.dataset.last);
  const picked = select.value || last?.value;
  if (choices.length) select.dataset.last = "";
  const options = choices.map(({ name, value, asks = true }) => {
    const option = new Option(asks ? name : `${name} (${select.dataset.unasked})`, value, false, value === picked);
    if (!asks) option.dataset.unasked = "";
    return option;
  });
  select.replaceChildren(new Option(defaultName, ""), ...options);
}

document.addEventListener("page", () => load("never"));
on("change", "#composer [name=harness_id]", () => load("never").then(() => load("stale")));
on("change", "#composer [name=model]", showEfforts);
on("focusin", "#composer :is([name=model], #run-options)", () => load("stale"));
on("input", "#composer textarea", ({ value }) => /^[/$]$/.test(value) && load("stale"));
// A run refreshes the cache too.
document.addEventListener("refreshed", () => offers.models.length || offers.commands.length || load("never"));
