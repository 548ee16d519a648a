// Which rows of a tree are open, in a form short enough for the URL. No drawing.
// Rules are joined by dots: `ID` opens a row, `*ID` all below it too, and a leading minus closes.

/** Of two rules on a row, the one of higher `order` holds. @typedef {{open: boolean, order: number}} Rule */

/** A short name for a row that holds whatever the order and the filters (FNV-1a). @param {string} parentId @param {string} key */
export function rowId(parentId, key) {
  let hash = 0x811c9dc5;
  for (const character of `${parentId}/${key}`) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(36);
}

/** @param {Rule | undefined} a @param {Rule | undefined} b */
export function laterRule(a, b) {
  return a && (!b || a.order > b.order) ? a : b;
}

export class OpenRules {
  /** @param {string} text */
  constructor(text) {
    /** @type {Map<string, Rule>} */
    this.rules = new Map();
    this.count = 0;
    for (const token of text.split(".").filter(Boolean)) this.set(token.replace(/^-?\*?/, ""), !token.startsWith("-"), token.includes("*"));
  }

  /** @param {string} id @param {boolean} deep */
  get(id, deep) {
    return this.rules.get(deep ? `*${id}` : id);
  }

  /** @param {string} id @param {boolean} open @param {boolean} deep */
  set(id, open, deep) {
    this.rules.delete(id);
    if (deep) this.rules.delete(`*${id}`);
    this.rules.set(deep ? `*${id}` : id, { open, order: this.count++ });
  }

  /** Drop the rule on a row alone. @param {string} id */
  delete(id) {
    this.rules.delete(id);
  }

  toString() {
    return Array.from(this.rules, ([key, { open }]) => (open ? key : `-${key}`)).join(".");
  }
}
