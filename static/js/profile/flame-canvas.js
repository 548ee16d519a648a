// A flame or icicle graph on a canvas, with its pointer and keyboard handling.

import { el, resetCanvas } from "../dom.js";
import { fitText } from "../fit-text.js";
import { hideTooltip, showTooltip } from "../output.js";
import { onThemeChange, theme } from "../theme.js";
import { boxAt, layOutFlame } from "./flame-layout.js";

/** @typedef {import("./call-trees.js").CallNode} CallNode */
/**
 * @typedef {object} FlameOwner
 * @property {(node: CallNode) => string} label
 * @property {(node: CallNode) => string} colour
 * @property {(node: CallNode) => Node[]} describe
 * @property {(node: CallNode) => void} choose
 * @property {(node: CallNode | null) => void} zoom null for all the way out
 */

const ROW_HEIGHT = 20;
const MAX_VISIBLE_ROWS = 24;
// A narrower box can hardly be seen, so it adds no row.
const MIN_BOX_WIDTH = 1;
const LABEL_COLOUR = "#141a24";
const MATCH_COLOUR = "#f58ad9";

export class FlameCanvas {
  /** @param {FlameOwner} owner */
  constructor(owner) {
    this.owner = owner;
    /** @type {CallNode | null} */
    this.focus = null;
    /** @type {CallNode | null} */
    this.selected = null;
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
    new ResizeObserver(() => {
      if (this.content.clientWidth !== this.width) this.layOut();
    }).observe(this.content);
    onThemeChange(() => this.draw());
  }

  /** @param {CallNode} focus @param {boolean} rootOnTop */
  show(focus, rootOnTop) {
    this.focus = this.selected = focus;
    this.rootOnTop = rootOnTop;
    this.layOut();
  }

  layOut() {
    this.width = this.content.clientWidth;
    if (!this.focus || !this.width) return;
    const boxes = layOutFlame(this.focus, this.width);
    // The height follows the whole tree, so that zooming does not move the page.
    const wholeDepth = layOutFlame(boxes[0].node, this.width, MIN_BOX_WIDTH).at(-1)?.depth ?? 0;
    this.rows = boxes.reduce((max, { depth, width }) => (width < MIN_BOX_WIDTH ? max : Math.max(max, depth)), wholeDepth) + 1;
    this.boxes = boxes.filter(({ depth }) => depth < this.rows);
    this.content.style.height = `${this.rows * ROW_HEIGHT}px`;
    this.element.style.height = `${this.height + 2}px`;
    this.hint.textContent = this.rows > MAX_VISIBLE_ROWS ? `${this.rows - 1} levels: scroll in the graph for the rest` : "";
    const top = this.topOf(Math.max(0, this.boxes.findIndex(({ node }) => node === this.focus) - 4));
    this.element.scrollTop = this.rootOnTop ? top : top + ROW_HEIGHT - this.height;
    this.draw();
  }

  get height() {
    return Math.min(this.rows, MAX_VISIBLE_ROWS) * ROW_HEIGHT;
  }

  /** @param {number} depth */
  topOf(depth) {
    return ROW_HEIGHT * (this.rootOnTop ? depth : this.rows - 1 - depth);
  }

  /** @param {MouseEvent} event */
  nodeUnder(event) {
    const row = Math.floor((event.offsetY + this.element.scrollTop) / ROW_HEIGHT);
    return boxAt(this.boxes, this.rootOnTop ? row : this.rows - 1 - row, event.offsetX)?.node;
  }

  draw() {
    if (!this.width) return;
    const context = resetCanvas(this.canvas, this.width, this.height);
    context.font = `12px ${theme().font}`;
    const scroll = this.element.scrollTop;
    const focusDepth = this.boxes.findIndex(({ node }) => node === this.focus);
    for (const { node, depth, x, width } of this.boxes) {
      const y = this.topOf(depth) - scroll;
      if (y <= -ROW_HEIGHT || y >= this.height) continue;
      const found = this.matches?.(node);
      const faded = this.matches ? !found : depth < focusDepth;
      context.globalAlpha = faded ? 0.3 : 1;
      context.fillStyle = found ? MATCH_COLOUR : this.owner.colour(node);
      context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
      context.globalAlpha = 1;
      if (node === this.selected && node.parent) {
        context.strokeStyle = theme().ink;
        context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2);
      }
      context.fillStyle = faded ? theme().ink : LABEL_COLOUR;
      if (width > 34) context.fillText(fitText(context, this.owner.label(node), width - 9), x + 4, y + ROW_HEIGHT / 2);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const index = Math.max(0, this.boxes.findIndex(({ node }) => node === this.selected));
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
      this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top + ROW_HEIGHT - this.height));
      this.owner.choose((this.selected = box.node));
      this.draw();
    } else {
      return;
    }
    event.preventDefault();
  }
}
