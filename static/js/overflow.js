// The sign that a table goes on beyond its right edge, since many systems hide scroll bars.

import { button, el, queryAll } from "./dom.js";
import { formatCount } from "./format.js";

// An overflow of up to this many pixels hides only cell padding.
const CELL_MARGIN = 12;

/**
 * While a table overflows, fades its edge and puts a button above it that counts the hidden columns and goes there.
 * @param {HTMLElement} scroller @returns {() => void} updates the sign after a change of columns
 */
export function signalMoreColumns(scroller) {
  function hiddenHeadings() {
    const edge = scroller.getBoundingClientRect().right + CELL_MARGIN;
    return queryAll(scroller, "thead tr:first-child th").filter((heading) => heading.getBoundingClientRect().right > edge);
  }
  const next = button("", () => {
    const [heading] = hiddenHeadings();
    const pinned = queryAll(scroller, "th").find((one) => getComputedStyle(one).position === "sticky") ?? null;
    const start = scroller.getBoundingClientRect().left + (pinned?.offsetWidth ?? 0);
    // A column that is wider than the room takes several steps.
    scroller.scrollLeft = heading ? scroller.scrollLeft + Math.max(heading.getBoundingClientRect().left - start, scroller.clientWidth / 4) : 0;
  });
  const sign = el("div", { class: "more-columns" }, next);

  function update() {
    const overflows = scroller.scrollWidth > scroller.clientWidth + CELL_MARGIN;
    const hidden = overflows ? hiddenHeadings().length : 0;
    scroller.classList.toggle("continues", hidden > 0);
    next.textContent = hidden ? `${formatCount(hidden, "more column")} →` : "← First columns";
    if (!overflows) sign.remove();
    else if (scroller.previousSibling !== sign) scroller.before(sign);
  }
  scroller.addEventListener("scroll", update, { passive: true });
  // In the next frame, since the sign changes the size of what other observers watch.
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  for (const part of [scroller, ...queryAll(scroller, "table")]) observer.observe(part);
  return update;
}
