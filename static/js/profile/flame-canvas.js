// A flame or icicle graph on a canvas, with its pointer and keyboard handling.

import { clearedContext, el } from "../dom.js";
import { hideTooltip, showTooltip } from "../output.js";
import { onThemeChange, theme } from "../theme.js";
import { fitted } from "../text.js";
import { boxAt, layOut } from "./flame-layout.js";

/** @typedef {import("./trees.js").CallNode} CallNode */
/**
 * @typedef {object} FlameOwner
 * @property {(node: CallNode) => string} label
 * @property {(node: CallNode) => string} colour
 * @property {(node: CallNode) => Node[]} describe
 * @property {(node: CallNode) => void} choose
 * @property {(node: CallNode | null) => void} zoom null for all the way out
 */

const ROW = 20;
const MOST_ROWS = 24;
// A narrower box can hardly be seen, so it adds no row.
const SLIVER = 1;
const ON_LIGHT = "#141a24";
const FOUND = "#f58ad9";

export class FlameCanvas {
  /** @param {FlameOwner} owner */
  constructor(owner) {
    this.owner = owner;
    /** @type {CallNode | null} */
    this.focus = null;
    /** @type {CallNode | null} */
    this.chosen = null;
    this.rootOnTop = false;
    /** @type {((node: CallNode) => boolean) | null} */
    this.matches = null;
    /** @type {import("./flame-layout.js").Box[]} */
    this.boxes = [];
    this.rows = 0;
    this.width = 0;
    this.canvas = el("canvas");
    this.content = el("div", {}, this.canvas);
    const label = "Call graph. Arrow keys move, Enter zooms in, Escape zooms out.";
    this.element = el("div", { class: "flame", tabindex: 0, role: "application", "aria-label": label }, this.content);

    this.canvas.addEventListener("mousemove", (event) => {
      const node = this.nodeUnder(event);
      if (node) showTooltip(event, ...owner.describe(node));
      else hideTooltip();
    });
    this.canvas.addEventListener("mouseleave", hideTooltip);
    this.canvas.addEventListener("click", (event) => {
      const node = this.nodeUnder(event);
      hideTooltip();
      if (node) owner.zoom(node);
    });
    this.hint = el("span", { class: "push" });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.content.clientWidth !== this.width && this.arrange()).observe(this.content);
    onThemeChange(() => this.draw());
  }

  /** @param {CallNode} focus @param {boolean} rootOnTop */
  show(focus, rootOnTop) {
    this.focus = this.chosen = focus;
    this.rootOnTop = rootOnTop;
    this.arrange();
  }

  arrange() {
    this.width = this.content.clientWidth;
    if (!this.focus || !this.width) return;
    const boxes = layOut(this.focus, this.width);
    // The height follows the whole tree, so that zooming does not move the page.
    const wholeDepth = layOut(boxes[0].node, this.width, SLIVER).at(-1)?.depth ?? 0;
    this.rows = boxes.reduce((most, { depth, width }) => (width < SLIVER ? most : Math.max(most, depth)), wholeDepth) + 1;
    this.boxes = boxes.filter(({ depth }) => depth < this.rows);
    this.content.style.height = `${this.rows * ROW}px`;
    this.element.style.height = `${this.height + 2}px`;
    this.hint.textContent = this.rows > MOST_ROWS ? `${this.rows - 1} levels: scroll in the graph for the rest` : "";
    const top = this.topOf(Math.max(0, this.boxes.findIndex(({ node }) => node === this.focus) - 4));
    this.element.scrollTop = this.rootOnTop ? top : top + ROW - this.height;
    this.draw();
  }

  get height() {
    return Math.min(this.rows, MOST_ROWS) * ROW;
  }

  /** @param {number} depth */
  topOf(depth) {
    return ROW * (this.rootOnTop ? depth : this.rows - 1 - depth);
  }

  /** @param {MouseEvent} event */
  nodeUnder(event) {
    const row = Math.floor((event.offsetY + this.element.scrollTop) / ROW);
    return boxAt(this.boxes, this.rootOnTop ? row : this.rows - 1 - row, event.offsetX)?.node;
  }

  draw() {
    if (!this.width) return;
    const context = clearedContext(this.canvas, this.width, this.height);
    context.font = `12px ${theme().font}`;
    const scroll = this.element.scrollTop;
    const focusDepth = this.boxes.findIndex(({ node }) => node === this.focus);
    for (const { node, depth, x, width } of this.boxes) {
      const y = this.topOf(depth) - scroll;
      if (y <= -ROW || y >= this.height) continue;
      const found = this.matches?.(node);
      const faded = this.matches ? !found : depth < focusDepth;
      context.globalAlpha = faded ? 0.3 : 1;
      context.fillStyle = found ? FOUND : this.owner.colour(node);
      context.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
      context.globalAlpha = 1;
      if (node === this.chosen && node.parent) {
        context.strokeStyle = theme().ink;
        context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
      }
      context.fillStyle = faded ? theme().ink : ON_LIGHT;
      if (width > 34) context.fillText(fitted(context, this.owner.label(node), width - 9), x + 4, y + ROW / 2);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const index = Math.max(0, this.boxes.findIndex(({ node }) => node === this.chosen));
    const { node, depth } = this.boxes[index];
    const beside = (/** @type {number} */ step) => (this.boxes[index + step]?.depth === depth ? this.boxes[index + step] : undefined);
    const inner = () => this.boxes.find((box) => box.node.parent === node);
    const outer = () => this.boxes.find((box) => box.node === node.parent);
    /** @type {Record<string, () => import("./flame-layout.js").Box | undefined>} */
    const moves = {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: this.rootOnTop ? outer : inner,
      ArrowDown: this.rootOnTop ? inner : outer,
    };
    if (event.key === "Enter" || event.key === "Escape") {
      this.owner.zoom(event.key === "Enter" ? node : null);
    } else if (event.key in moves) {
      const box = moves[event.key]() ?? this.boxes[index];
      const top = this.topOf(box.depth);
      this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top + ROW - this.height));
      this.owner.choose((this.chosen = box.node));
      this.draw();
    } else {
      return;
    }
    event.preventDefault();
  }
}
