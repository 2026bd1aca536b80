// Ranks paths by how well they match what is typed. It works on one string, since a loop over 100,000 is too slow for a key.
const [NAME_STARTS, NAME_HAS, PATH_HAS, NAME_HAS_LETTERS, PATH_HAS_LETTERS] = [0, 1, 2, 3, 4];

export class Matcher {
  #text;
  // For each path: where it begins in the text, where its file's name does, and whether it is known not to match.
  #starts = [0];
  #names = [];
  #misses;
  #last = { typed: null, most: 0, found: [] };

  /** `listed` is the paths, with a NUL between them. */
  constructor(listed) {
    const text = (this.#text = listed && `${listed}\0`.toLowerCase());
    for (let end = text.indexOf("\0"); end >= 0; end = text.indexOf("\0", end + 1)) {
      let name = end;
      while (name > this.#starts.at(-1) && text[name - 1] !== "/") name -= 1;
      this.#names.push(name);
      this.#starts.push(end + 1);
    }
    this.#misses = new Uint8Array(this.#names.length);
  }

  /** The places of the best matches. Among equals, the earlier path wins. */
  find(words, most) {
    const typed = words.toLowerCase();
    if (typed === this.#last.typed && most === this.#last.most) return this.#last.found;
    if (this.#last.typed && !typed.startsWith(this.#last.typed)) this.#misses.fill(0);
    const ranks = [[], [], [], [], []];
    const note = (rank, place) => ranks[rank].length < most && ranks[rank].push(place);
    this.#findWhole(typed, note, () => ranks[NAME_STARTS].length === most);
    const whole = ranks.flat();
    if (whole.length < most) this.#findLetters(typed.replaceAll(" ", ""), (rank, place) => whole.includes(place) || note(rank, place));
    // Letters that are strewn over a whole path match much by chance, so they count only when nothing else does.
    const close = ranks.slice(0, PATH_HAS_LETTERS).flat();
    this.#last = { typed, most, found: (close.length ? close : ranks[PATH_HAS_LETTERS]).slice(0, most) };
    return this.#last.found;
  }

  #findWhole(typed, note, isEnough) {
    const [text, starts, names] = [this.#text, this.#starts, this.#names];
    let at = text.indexOf(typed);
    for (let place = 0; at >= 0 && place < names.length && !isEnough(); place += 1) {
      if (at >= starts[place + 1]) continue;
      if (at < names[place]) at = text.indexOf(typed, names[place]);
      note(at === names[place] ? NAME_STARTS : at >= 0 && at < starts[place + 1] ? NAME_HAS : PATH_HAS, place);
      if (at >= 0 && at < starts[place + 1]) at = text.indexOf(typed, starts[place + 1]);
    }
  }

  /** Letters are sought from a path's end, so one pass also tells whether all of them are in its name. */
  #findLetters(letters, note) {
    const [text, starts, names, misses] = [this.#text, this.#starts, this.#names, this.#misses];
    for (let place = 0; place < names.length; place += 1) {
      if (misses[place]) continue;
      const start = starts[place];
      let at = starts[place + 1] - 1;
      let left = letters.length;
      while (left && at > start) if (text.charCodeAt(--at) === letters.charCodeAt(left - 1)) left -= 1;
      if (left) misses[place] = 1;
      else note(at >= names[place] ? NAME_HAS_LETTERS : PATH_HAS_LETTERS, place);
    }
  }
}
