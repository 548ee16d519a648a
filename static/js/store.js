// A page's settings, which the address keeps as `#place?key=value&...`.

export class Store {
  constructor() {
    /** @type {Map<string, string>} */
    this.values = new Map();
    /** @type {{keys: string[] | null, action: () => void}[]} */
    this.watchers = [];
  }

  /** @param {string} key @param {string} [fallback] */
  get(key, fallback = "") {
    return this.values.get(key) ?? fallback;
  }

  /** A control's value; the address may hold one that is not on offer. @param {ControlData} control */
  choice(control) {
    const value = this.get(control.key);
    return control.options.some(([option]) => option === value) ? value : control.default;
  }

  /** An empty value removes its key. @param {Record<string, string>} changes */
  set(changes) {
    const changed = Object.keys(changes).filter((key) => this.get(key) !== changes[key]);
    for (const key of changed) {
      if (changes[key]) this.values.set(key, changes[key]);
      else this.values.delete(key);
    }
    for (const { keys, action } of [...this.watchers]) {
      if (changed.some((key) => keys === null || keys.includes(key))) action();
    }
  }

  /** Take exactly the settings of a query string. @param {string} query */
  load(query) {
    const cleared = [...this.values.keys()].map((key) => [key, ""]);
    this.set(Object.fromEntries([...cleared, ...new URLSearchParams(query)]));
  }

  /** Run an action now, and whenever one of the keys changes. @param {string[] | null} keys @param {() => void} action */
  watch(keys, action) {
    this.watchers.push({ keys, action });
    action();
  }

  toString() {
    return new URLSearchParams([...this.values]).toString();
  }
}

/** @param {string} hash */
export function parseAddress(hash) {
  const [, place, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? ["", "", ""];
  return { place, page: place.split("-")[0], query };
}
