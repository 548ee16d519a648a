// Building elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} [attributes]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) {
      node.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of children) if (child) node.append(child);
  return node;
}

/** @param {ParentNode} root @param {string} selector */
export function queryAll(root, selector) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/** @param {string} label @param {() => void} action @param {string} [title] */
export function button(label, action, title) {
  const node = el("button", { type: "button", title }, label);
  node.addEventListener("click", action);
  return node;
}

/** @param {...Child} children */
export function toolbar(...children) {
  return el("div", { class: "toolbar" }, ...children);
}

/** @param {string} colour */
export function swatch(colour) {
  return el("span", { class: "swatch", style: `background:${colour}` });
}

/** @param {[string, string][]} entries */
export function definitionList(entries) {
  const items = entries.flatMap(([key, value]) => [el("dt", {}, key), el("dd", {}, value)]);
  return el("dl", { class: "pairs" }, ...items);
}

/** Size a canvas for the device pixel ratio, clear it and return its context. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function resetCanvas(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) {
    [canvas.width, canvas.height] = [across, down];
    canvas.style.height = `${height}px`;
  }
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  return context;
}

/** Run an action once, when an element first comes near the screen. @param {Element} node @param {() => void} action */
export function onceNearViewport(node, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      action();
    },
    { rootMargin: "300px" },
  );
  observer.observe(node);
}

/** Make elements focusable while they overflow: not every browser lets the keyboard scroll them. @param {HTMLElement[]} parts */
export function makeFocusableOnOverflow(parts) {
  const observer = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.scrollWidth > target.clientWidth) target.setAttribute("tabindex", "0");
      else target.removeAttribute("tabindex");
    }
  });
  for (const part of parts) observer.observe(part);
}

/** @param {Element} node @param {() => void} action */
export function onWidthChange(node, action) {
  let width = node.clientWidth;
  new ResizeObserver(() => {
    if (width === node.clientWidth) return;
    width = node.clientWidth;
    action();
  }).observe(node);
}
