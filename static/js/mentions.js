// Offers the files, items and tasks that `@` can name.
import { on } from "./dom.js";
import { type } from "./elements.js";
import { folderOf, indexAt, nameOf } from "./paths.js";

const MOST_FILES = 8;
const TYPING_PAUSE = 100;
const BEING_TYPED = /(?:^|[\s([])@([^\s@"]*)$/;
const ICONS = { item: "paperclip", task: "list-todo" };
let rows = { url: "", options: [], arrived: null };

export const mentionOf = (path) => (/\s/.test(path) ? `@"${path}"` : `@${path}`);

/** The paths of the worktree or repository that a prompt would go to. */
export function indexOf(form) {
  const picked = form.querySelector("[name=worktree_id], [name=repository_id]")?.selectedOptions[0];
  return indexAt((picked ?? form.querySelector(".composer-bar")).dataset.paths);
}

/** Ask the server for items and tasks. They go below the files, which are shown meanwhile. */
function rowsFor(form, typed) {
  const url = `${form.dataset.mentions}&q=${encodeURIComponent(typed)}`;
  if (rows.url === url) return rows;
  const own = (rows = { url, options: [] });
  own.arrived = (async () => {
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE));
    const response = own === rows && (await fetch(url).catch(() => null));
    const found = response?.ok ? (await response.json()).rows : [];
    own.options = found.map(({ text, kind, title }) => ({ text: `@${text}`, label: title, detail: text, icon: ICONS[kind] }));
    own.arrived = null;
    if (own === rows) document.dispatchEvent(new CustomEvent("mentions"));
  })();
  return own;
}

export function mentionsFor(field) {
  const end = field.selectionEnd;
  const typed = field.value.slice(Math.max(end - 300, 0), end).match(BEING_TYPED)?.[1];
  if (typed === undefined) return void (rows = { url: "" });
  const index = indexOf(field.form);
  const listed = index && !index.isKnown ? index.update() : null;
  if (index && !rows.url) index.update(); // Files may have come since the last mention.
  const paths = /^(#|item:|task:)/.test(typed) ? [] : (index?.find(typed, MOST_FILES) ?? []);
  const files = paths.map((path) => ({ text: mentionOf(path), label: nameOf(path), detail: folderOf(path), icon: "file" }));
  const others = rowsFor(field.form, typed);
  const awaited = listed || others.arrived ? Promise.all([listed, others.arrived]) : null;
  return { start: end - typed.length - 1, end, options: listed ? [] : [...files, ...others.options], awaited };
}

// The paths are there before the first `@`.
on("focusin", ".composer textarea", ({ form }) => indexOf(form)?.isKnown === false && indexOf(form).update());
on("click", "[data-mention]", ({ form }) => {
  const field = form.elements.prompt;
  type(field, /\S/.test(field.value[field.selectionStart - 1] ?? "") ? " @" : "@");
});
