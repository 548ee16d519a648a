// A page's settings, which the URL keeps as `#place?key=value&...`.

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

  /** A control's value, or its default if the URL holds one that is not among its options. @param {ControlData} control */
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
export function parseHash(hash) {
  const [, place, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? ["", "", ""];
  return { place, page: place.split("-")[0], query };
}

/** @param {string} place @param {string} query */
export function formatHash(place, query) {
  return query ? `#${place}?${query}` : `#${place}`;
}

/** A boolean as the value of a setting. @param {boolean | undefined} isOn */
export function formatFlag(isOn) {
  return isOn ? "1" : "0";
}
