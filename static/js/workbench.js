// The divider between a task's conversation and its panel, and giving the panel the whole width.
import { on } from "./dom.js";
import "./file_links.js";
import "./file_view.js";
import "./files.js";
import "./quotes.js";

// The panel's share of the width, in percent.
const DEFAULT_SHARE = 52;
const root = document.documentElement;
const divider = () => document.getElementById("divider");

function resize(share) {
  const [least, most] = [divider().ariaValueMin, divider().ariaValueMax];
  divider().ariaValueNow = Math.round(Math.min(Math.max(share, least), most) * 10) / 10;
  root.style.setProperty("--side", `${divider().ariaValueNow}%`);
  localStorage.setItem("side-share", divider().ariaValueNow);
}

function widen(isWide) {
  root.classList.toggle("side-wide", isWide);
  document.getElementById("widen")?.setAttribute("aria-pressed", isWide);
}

on("pointerdown", "#divider", (handle, { pointerId }) => handle.setPointerCapture(pointerId));
on("pointermove", "#divider", (handle, { pointerId, clientX }) => {
  const { right, width } = handle.parentElement.getBoundingClientRect();
  if (handle.hasPointerCapture(pointerId)) resize(((right - clientX) / width) * 100);
});
on("dblclick", "#divider", () => resize(DEFAULT_SHARE));
on("keydown", "#divider", (handle, event) => {
  const now = Number(handle.ariaValueNow);
  const share = { ArrowLeft: now + 2, ArrowRight: now - 2, Home: 100, End: 1, Enter: DEFAULT_SHARE }[event.key];
  if (!share) return;
  event.preventDefault();
  resize(share);
});

on("click", "#widen", () => widen(!root.matches(".side-wide")));
// What leads to the conversation brings it back first.
document.addEventListener("keydown", ({ key, target }) => key === "/" && !target.matches("input, textarea") && widen(false), true);
document.addEventListener("click", ({ target }) => target.closest("[data-reveal]") && widen(false), true);
document.addEventListener("quoting", () => widen(false));
document.addEventListener("refreshed", () => widen(root.matches(".side-wide")));
document.addEventListener("page", () => {
  if (divider()) divider().ariaValueNow = localStorage.getItem("side-share") ?? DEFAULT_SHARE;
});
