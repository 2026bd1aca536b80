// The paths of a worktree's files. They are fetched once and matched here, so that no key waits for the server.
import { Matcher } from "./path_matcher.js";

const MOST_KEPT = 3;
// Listing a large worktree is costly, so it takes at most a tenth of the time.
const REST_FACTOR = 10;
const indexes = new Map();

export const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

class PathIndex {
  /** The shortest first. */
  paths = [];
  version = "";
  problem = "";
  #matcher = new Matcher("");
  #listed = "";
  #byName = null;
  #updating = null;
  #restsUntil = 0;

  constructor(url) {
    this.url = url;
  }

  get isKnown() {
    return Boolean(this.version || this.problem);
  }

  /** Ask for the present paths. The document gets a `paths` event if they are others. */
  update() {
    return (this.#updating ??= this.#fetch().finally(() => (this.#updating = null)));
  }

  async #fetch() {
    await new Promise((resume) => setTimeout(resume, Math.max(this.#restsUntil - Date.now(), 0)));
    const began = Date.now();
    const response = await fetch(`${this.url}?known=${this.version}`, { headers: { "HX-Request": "true" } }).catch(() => null);
    const text = await response?.text().catch(() => null);
    this.#restsUntil = Date.now() + Math.min((Date.now() - began) * REST_FACTOR, 10_000);
    if (typeof text !== "string" || response.status === 204) return;
    const listed = response.ok ? text : "";
    this.paths = listed ? listed.split("\0") : [];
    this.#matcher = new Matcher(listed);
    this.#listed = `\0${listed}\0`;
    this.#byName = null;
    this.version = response.headers.get("X-Version") ?? "";
    this.problem = response.ok ? "" : text.slice(0, 500);
    document.dispatchEvent(new CustomEvent("paths"));
  }

  /** The best matches for what was typed. */
  find(words, most) {
    return this.#matcher.find(words, most).map((place) => this.paths[place]);
  }

  has(path) {
    return this.#listed.includes(`\0${path}\0`);
  }

  /** The one file whose path is, or ends with, `text`. */
  named(text) {
    this.#byName ??= Map.groupBy(this.paths, nameOf);
    const alike = (this.#byName.get(nameOf(text)) ?? []).filter((path) => `/${path}`.endsWith(`/${text}`));
    return alike[0] === text || alike.length === 1 ? alike[0] : undefined;
  }
}

export function indexAt(url) {
  if (!url) return undefined;
  const index = indexes.get(url) ?? new PathIndex(url);
  indexes.delete(url);
  indexes.set(url, index);
  if (indexes.size > MOST_KEPT) indexes.delete(indexes.keys().next().value);
  return index;
}
