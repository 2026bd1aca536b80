// The workflow editor: it grows with its text, so that the numbers stay beside their lines.
import { on } from "./dom.js";

const source = () => document.getElementById("workflow-source");

function fit() {
  if (source()) source().rows = source().value.split("\n").length + 1;
}
on("input", "#workflow-source", fit);
document.addEventListener("page", fit);

on("click", ".problem[data-line]", ({ dataset }) => {
  const lines = source().value.split("\n");
  const start = lines.slice(0, dataset.line - 1).reduce((length, line) => length + line.length + 1, 0);
  source().focus();
  source().setSelectionRange(start, start + (lines[dataset.line - 1] ?? "").length);
});
