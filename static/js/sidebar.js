// The sidebar: its width, hiding it, its drawer on a phone, and the order of its icons.
import { on } from "./dom.js";
import "./sorting.js";

const DEFAULT_WIDTH = 252;
const SWIPE = 70;
const root = document.documentElement;
const resizer = document.getElementById("resizer");
const [least, most] = [Number(resizer.ariaValueMin), Number(resizer.ariaValueMax)];
const isNarrow = matchMedia("(width <= 760px)");

function resize(width) {
  resizer.ariaValueNow = Math.round(Math.min(Math.max(width, least), most));
  root.style.setProperty("--sidebar", `${resizer.ariaValueNow}px`);
  localStorage.setItem("sidebar-width", resizer.ariaValueNow);
}

function toggle() {
  if (isNarrow.matches) document.body.classList.toggle("drawer-open");
  else localStorage.setItem("sidebar-hidden", root.classList.toggle("sidebar-hidden"));
}

resizer.ariaValueNow = localStorage.getItem("sidebar-width") ?? DEFAULT_WIDTH;
resizer.onpointerdown = ({ pointerId }) => resizer.setPointerCapture(pointerId);
resizer.onpointermove = ({ pointerId, clientX }) => resizer.hasPointerCapture(pointerId) && resize(clientX);
resizer.ondblclick = () => resize(DEFAULT_WIDTH);
resizer.onkeydown = (event) => {
  const now = Number(resizer.ariaValueNow);
  const width = { ArrowLeft: now - 16, ArrowRight: now + 16, Home: least, End: most, Enter: DEFAULT_WIDTH }[event.key];
  if (!width) return;
  event.preventDefault();
  resize(width);
};

on("click", "[data-drawer]", toggle);
document.addEventListener("click", ({ target }) => target === document.body && target.classList.remove("drawer-open"));
document.addEventListener("keydown", (event) => {
  if (event.key !== "b" || !(event.ctrlKey || event.metaKey) || event.altKey) return;
  event.preventDefault();
  toggle();
});

let touched;
document.addEventListener("touchstart", ({ touches, target }) => {
  const movesSideways = target.closest("pre, .board, .graph, .tabs, .grip, input, textarea, dialog");
  touched = isNarrow.matches && touches.length === 1 && !movesSideways ? touches[0] : null;
});
document.addEventListener("touchend", ({ changedTouches: [lifted] }) => {
  if (!touched) return;
  const [across, down] = [lifted.clientX - touched.clientX, lifted.clientY - touched.clientY];
  if (Math.abs(across) > Math.max(SWIPE, 2 * Math.abs(down))) document.body.classList.toggle("drawer-open", across > 0);
});
