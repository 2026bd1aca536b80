// Files that are picked, dropped or pasted go into a composer's one file field.
import { on } from "./dom.js";
import { element } from "./elements.js";

const inFront = () => (document.querySelector("dialog[open]") ?? document.querySelector("main")).querySelector(".composer");
const attached = new WeakMap();
const filesOf = (form) => attached.get(form) ?? [];
let sent = [];

function attach(form, files) {
  attached.set(form, files);
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  form.elements.attachments.files = transfer.files;
  const list = form.querySelector(".attached");
  list.replaceChildren(...files.map((file) => chip(form, file, list.dataset.remove)));
}

function chip(form, file, remove) {
  const onclick = () => attach(form, filesOf(form).filter((each) => each !== file));
  const name = element("span", { className: "truncate" }, file.name);
  return element("button", { type: "button", className: "chip removable", ariaLabel: `${remove} ${file.name}`, onclick }, name);
}

function take(transfer, event) {
  const form = inFront();
  if (!form || !transfer.files.length) return;
  event.preventDefault();
  attach(form, [...filesOf(form), ...transfer.files]);
  form.elements.prompt.focus();
}

function showTarget(event) {
  if (!inFront() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  inFront().classList.toggle("is-drop-target", event.type === "dragover");
}

on("click", "[data-attach]", ({ form }) => form.elements.attachments.click());
on("change", ".composer [type=file]", ({ form, files }) => attach(form, [...filesOf(form), ...files]));
// Spreadsheets and word processors put a picture beside the text that was copied.
on("paste", ".composer textarea", (_, event) => {
  const isRichText = ["text/html", "text/plain"].every((type) => event.clipboardData.types.includes(type));
  if (!isRichText) take(event.clipboardData, event);
});
on("htmx:beforeRequest", ".composer", (form) => (sent = filesOf(form)));
on("saved", ".composer", (form) => attach(form, filesOf(form).filter((file) => !sent.includes(file))));
for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, showTarget);
document.addEventListener("drop", (event) => take(event.dataTransfer, event));
