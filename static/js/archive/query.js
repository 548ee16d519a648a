// Finding builds. reportgen/archive/searching.py does the same for `archive list`.

const PREFIX_KEYS = ["commit", "date", "id"];

/** @param {string[]} words @param {string} term */
function matchesTerm(words, term) {
  const equals = term.indexOf("=");
  if (equals < 0) return words.some((word) => word.slice(word.indexOf("=") + 1).includes(term));
  return words.some((word) => (PREFIX_KEYS.includes(term.slice(0, equals)) ? word.startsWith(term) : word === term));
}

/** @param {string[]} words @param {string} key */
export function keyValue(words, key) {
  return words.find((word) => word.startsWith(`${key}=`))?.slice(key.length + 1) ?? "";
}

/**
 * A test for a build's KEY=VALUE words. Quotes keep a term with spaces together, and days count whole.
 * @param {{search: string, branch: string, status: string, from: string, to: string}} query
 */
export function buildFilter({ search, branch, status, from, to }) {
  const terms = (search.toLowerCase().match(/(?:"[^"]*"?|[^\s"])+/g) ?? []).map((term) => term.replaceAll('"', ""));
  return (/** @type {string[]} */ words) => {
    const day = keyValue(words, "date").slice(0, 10);
    const lower = words.map((word) => word.toLowerCase());
    return (
      (!branch || keyValue(words, "branch") === branch) &&
      (!status || keyValue(words, "status") === status) &&
      day >= from &&
      (!to || day <= to) &&
      terms.every((term) => matchesTerm(lower, term))
    );
  };
}
