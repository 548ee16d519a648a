// The settings of all pages. In a query those of the shown page stand as `key=value`, and those
// of the others as `page:key=value`.

import { WORK, isStep } from "./setting-roles.js";
import { Store } from "./store.js";

export class ReportState {
  /** @param {string[]} pages their ids @param {string} [saved] the query that a saved copy holds, with every page named */
  constructor(pages, saved = "") {
    this.stores = new Map(pages.map((page) => [page, new Store()]));
    this.savedWork = this.select((key) => WORK.has(key), this.parse(saved, ""));
    this.add(this.savedWork, "");
  }

  /** Each page's settings in a query. @param {string} query @param {string} shown */
  parse(query, shown) {
    /** @type {Map<string, Map<string, string>>} */
    const pages = new Map();
    for (const [name, value] of new URLSearchParams(query)) {
      const [prefix, ...rest] = name.split(":");
      const [page, key] = rest.length && this.stores.has(prefix) ? [prefix, rest.join(":")] : [shown, name];
      pages.set(page, (pages.get(page) ?? new Map()).set(key, value));
    }
    return pages;
  }

  get values() {
    return new Map([...this.stores].map(([page, store]) => [page, new Map(store.values)]));
  }

  /** Some settings as a query. @param {(key: string) => boolean} isWanted @param {string} [shown] */
  select(isWanted, pages = this.values, shown = "") {
    return [...pages]
      .flatMap(([page, values]) => [...values].filter(([key]) => isWanted(key)).map((pair) => (page === shown ? "" : `${page}:`) + new URLSearchParams([pair])))
      .join("&");
  }

  /** All settings. Work of a saved copy that was deleted is stated as empty, or it would return. @param {string} shown */
  format(shown) {
    const { values } = this;
    for (const [page, saved] of this.parse(this.savedWork, "")) {
      for (const key of saved.keys()) if (!values.get(page)?.has(key)) values.get(page)?.set(key, "");
    }
    return this.select(() => true, values, shown);
  }

  get work() {
    return this.select((key) => WORK.has(key));
  }

  get steps() {
    return this.select(isStep);
  }

  /** Take a query as it is, its work too. @param {string} query @param {string} shown */
  open(query, shown) {
    for (const [page, values] of this.parse(query, shown)) this.stores.get(page)?.set(Object.fromEntries(values));
  }

  /** Make some settings of all pages those of a query. @param {string} query @param {string} shown @param {(key: string) => boolean} isReplaced */
  replace(query, shown, isReplaced) {
    const pages = this.parse(query, shown);
    for (const [page, store] of this.stores) {
      const keys = [...store.values.keys(), ...(pages.get(page)?.keys() ?? [])].filter(isReplaced);
      store.set(Object.fromEntries(keys.map((key) => [key, pages.get(page)?.get(key) ?? ""])));
    }
  }

  /**
   * Follow a link. It adds to the work, and never takes from it.
   * @param {string} query @param {string} shown @param {(key: string) => boolean} [isCleared] on the shown page
   */
  add(query, shown, isCleared = () => false) {
    const pages = this.parse(query, shown);
    for (const [page, store] of this.stores) {
      const cleared = page === shown ? [...store.values.keys()].filter((key) => isCleared(key) && !WORK.has(key)) : [];
      const added = [...(pages.get(page) ?? [])].map(([key, value]) => {
        const [merge, own] = [WORK.get(key), store.get(key)];
        return [key, merge && own ? (value ? merge(own, value) : own) : value];
      });
      store.set(Object.fromEntries([...cleared.map((key) => [key, ""]), ...added]));
    }
  }
}
