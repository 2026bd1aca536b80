// Panning and zooming the Graph page.
import { on } from "./dom.js";

const PAN = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const frame = () => document.getElementById("graph");
let view = { x: 0, y: 0, scale: 1 };
let dragged = 0;

function pan(across, down) {
  view = { ...view, x: view.x + across, y: view.y + down };
  document.getElementById("graph-plane").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
}

function zoom(factor, x = frame().clientWidth / 2, y = frame().clientHeight / 2) {
  const scale = Math.min(Math.max(view.scale * factor, 0.05), 2.5);
  view = { x: x - ((x - view.x) * scale) / view.scale, y: y - ((y - view.y) * scale) / view.scale, scale };
  pan(0, 0);
}

function fit(smallest) {
  const drawing = frame().querySelector("#graph-drawing > svg");
  if (!drawing) return;
  const [width, height] = [drawing.width.baseVal.value, drawing.height.baseVal.value];
  const scale = Math.max(Math.min(frame().clientWidth / width, frame().clientHeight / height, 1), smallest);
  view = { x: Math.max((frame().clientWidth - width * scale) / 2, 0), y: 0, scale };
  pan(0, 0);
}

function bringIntoView(node) {
  frame().scrollTo(0, 0); // The browser scrolls to what has the focus, but only panning may move the plane.
  const [inner, outer] = [node.getBoundingClientRect(), frame().getBoundingClientRect()];
  if (inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  pan((outer.left + outer.right - inner.left - inner.right) / 2, (outer.top + outer.bottom - inner.top - inner.bottom) / 2);
}

function wheel(event) {
  event.preventDefault();
  const { left, top } = frame().getBoundingClientRect();
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
  else pan(-event.deltaX, -event.deltaY);
}

document.addEventListener("page", () => {
  if (!frame()) return;
  fit(0.7);
  const focus = frame().querySelector(".is-focus");
  if (focus) bringIntoView(focus);
  frame().addEventListener("wheel", wheel, { passive: false });
  frame().addEventListener("click", (event) => dragged > 4 && (event.preventDefault(), event.stopPropagation()), true);
});

let last;
on("pointerdown", "#graph", (_, event) => ([last, dragged] = [event, 0]));
addEventListener("pointermove", (event) => {
  if (!last || !frame() || event.pointerId !== last.pointerId) return;
  const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
  [last, dragged] = [event, dragged + Math.hypot(across, down)];
  pan(across, down);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => {
    last = null;
    setTimeout(() => (dragged = 0)); // After the click that ends a drag.
  });
}
on("click", "[data-zoom]", ({ dataset }) => (dataset.zoom === "fit" ? fit(0.05) : zoom(Number(dataset.zoom))));
on("keydown", "#graph", (_, event) => event.key in PAN && pan(...PAN[event.key]));
on("focusin", "#graph .node", (node) => last || bringIntoView(node));
