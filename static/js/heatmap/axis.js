// One side of the heatmap: which ranks or nodes it shows, and in which bins.

/** A span from text such as "8-15" or "3". Null if it is none. @param {string} text @returns {Span | null} */
export function parseSpan(text) {
  const match = /^\s*(\d+)\s*(?:(?:[-–:]|\.\.)\s*(\d+)\s*)?$/.exec(text);
  if (!match) return null;
  const ends = [Number(match[1]), Number(match[2] ?? match[1])];
  return [Math.min(...ends), Math.max(...ends)];
}

/** @param {Span} span @param {string} [dash] */
export function spanText([first, last], dash = "-") {
  return first === last ? String(first) : `${first}${dash}${last}`;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

export class Axis {
  /**
   * @param {TrafficLevel} level
   * @param {number[]} offered places in rising order
   * @param {Span | null} span limits them, unless it holds none
   * @param {number} mostBins
   */
  constructor(level, offered, span, mostBins) {
    this.level = level;
    this.offered = offered;
    const inside = span ? offered.filter((place) => (place + 1) * level.block > span[0] && place * level.block <= span[1]) : [];
    this.followsSpan = inside.length > 0;
    this.places = this.followsSpan ? inside : offered;
    // A power of two keeps the patterns of most decompositions sharp.
    this.width = 2 ** Math.max(0, Math.ceil(Math.log2(this.places.length / mostBins)));
    this.bins = Math.ceil(this.places.length / this.width);
    this.binOf = new Int32Array(Math.ceil(level.size / level.block)).fill(-1);
    this.places.forEach((place, index) => (this.binOf[place] = Math.floor(index / this.width)));
  }

  get isWhole() {
    return this.places.length === this.offered.length;
  }

  /** @param {number} first @param {number} last @returns {Span} */
  spanOfPlaces(first, last) {
    const { block, size } = this.level;
    return [first * block, Math.min(size, (last + 1) * block) - 1];
  }

  /** What these bins and those between them hold. @param {number} [from] @param {number} [to] */
  span(from = 0, to = this.bins - 1) {
    const end = Math.min(this.places.length, (Math.max(from, to) + 1) * this.width);
    return this.spanOfPlaces(this.places[Math.min(from, to) * this.width], this.places[end - 1]);
  }

  /** The first and last bin that a span touches, or null. @param {Span} span @returns {Span | null} */
  binsOf(span) {
    const { places, followsSpan } = new Axis(this.level, this.places, span, 1);
    return followsSpan ? [this.binOf[places[0]], this.binOf[places[places.length - 1]]] : null;
  }

  /** The span that is `factor` times as long, around a bin. @param {number} factor @param {number} bin */
  scaled(factor, bin) {
    const { offered, places } = this;
    const length = clamp(Math.ceil(places.length * factor), 1, offered.length);
    const middle = offered.indexOf(places[0]) + (bin + 0.5) * this.width;
    const first = clamp(Math.round(middle - length / 2), 0, offered.length - length);
    return this.spanOfPlaces(offered[first], offered[first + length - 1]);
  }
}
