// One axis of the heatmap: which ranks or nodes it shows, and in which bins.

/** A span from text such as "8-15" or "3". Null if it is none. @param {string} text @returns {Span | null} */
export function parseSpan(text) {
  const match = /^\s*(\d+)\s*(?:(?:[-–:]|\.\.)\s*(\d+)\s*)?$/.exec(text);
  if (!match) return null;
  const ends = [Number(match[1]), Number(match[2] ?? match[1])];
  return [Math.min(...ends), Math.max(...ends)];
}

/** @param {Span} span @param {string} [dash] */
export function formatSpan([first, last], dash = "-") {
  return first === last ? String(first) : `${first}${dash}${last}`;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

export class HeatmapAxis {
  /**
   * @param {TrafficLevel} level
   * @param {number[]} available places in rising order
   * @param {Span | null} span limits them, unless it holds none
   * @param {number} maxBins
   */
  constructor(level, available, span, maxBins) {
    this.level = level;
    this.available = available;
    const inside = span ? available.filter((place) => (place + 1) * level.block > span[0] && place * level.block <= span[1]) : [];
    this.isLimited = inside.length > 0;
    this.places = this.isLimited ? inside : available;
    // A power of two keeps the patterns of most decompositions sharp.
    this.width = 2 ** Math.max(0, Math.ceil(Math.log2(this.places.length / maxBins)));
    this.bins = Math.ceil(this.places.length / this.width);
    this.binOf = new Int32Array(Math.ceil(level.size / level.block)).fill(-1);
    this.places.forEach((place, index) => (this.binOf[place] = Math.floor(index / this.width)));
  }

  get isWhole() {
    return this.places.length === this.available.length;
  }

  /** @param {number} first @param {number} last @returns {Span} */
  spanOfPlaces(first, last) {
    const { block, size } = this.level;
    return [first * block, Math.min(size, (last + 1) * block) - 1];
  }

  /** The ranks or nodes from one bin to another, inclusive. @param {number} [from] @param {number} [to] */
  span(from = 0, to = this.bins - 1) {
    const end = Math.min(this.places.length, (Math.max(from, to) + 1) * this.width);
    return this.spanOfPlaces(this.places[Math.min(from, to) * this.width], this.places[end - 1]);
  }

  /** The first and last bin that a span touches, or null. @param {Span} span @returns {Span | null} */
  binsOf(span) {
    const { places, isLimited } = new HeatmapAxis(this.level, this.places, span, 1);
    return isLimited ? [this.binOf[places[0]], this.binOf[places[places.length - 1]]] : null;
  }

  /** The span that is `factor` times as long, around a bin. @param {number} factor @param {number} bin */
  zoomedSpan(factor, bin) {
    const { available, places } = this;
    const length = clamp(Math.ceil(places.length * factor), 1, available.length);
    const middle = available.indexOf(places[0]) + (bin + 0.5) * this.width;
    const first = clamp(Math.round(middle - length / 2), 0, available.length - length);
    return this.spanOfPlaces(available[first], available[first + length - 1]);
  }
}
