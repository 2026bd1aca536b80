// Files that are picked, dropped or pasted go into the composer's one file field.
import { on } from "./dom.js";

const field = () => document.querySelector("#composer [type=file]");
let files = [];
let sent = [];

function attach(all) {
  files = all;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  field().files = transfer.files;
  const list = document.getElementById("attached");
  list.replaceChildren(...files.map((file) => chip(file, list.dataset.remove)));
}

function chip(file, remove) {
  const button = Object.assign(document.createElement("button"), {
    type: "button",
    className: "chip removable",
    ariaLabel: `${remove} ${file.name}`,
    onclick: () => attach(files.filter((each) => each !== file)),
  });
  button.append(Object.assign(document.createElement("span"), { className: "truncate", textContent: file.name }));
  return button;
}

function take(transfer, event) {
  if (!field() || !transfer.files.length) return;
  event.preventDefault();
  attach([...files, ...transfer.files]);
  field().form.elements.prompt.focus();
}

function showTarget(event) {
  if (!field() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  field().form.classList.toggle("is-drop-target", event.type === "dragover");
}

on("click", "#attach", () => field().click());
on("change", "#composer [type=file]", (input) => attach([...files, ...input.files]));
// Spreadsheets and word processors put a picture beside the text that was copied.
on("paste", "#composer textarea", (_, event) => {
  const isRichText = ["text/html", "text/plain"].every((type) => event.clipboardData.types.includes(type));
  if (!isRichText) take(event.clipboardData, event);
});
on("htmx:beforeRequest", "#composer", () => (sent = files));
on("saved", "#composer", () => attach(files.filter((file) => !sent.includes(file))));
for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, showTarget);
document.addEventListener("drop", (event) => take(event.dataTransfer, event));
document.addEventListener("page", () => (files = []));
