// The list of bookmarks.

import { button, el, toolbar } from "../../dom.js";
import { formatExactTime } from "../model/time-axis.js";

export class BookmarksPane {
  /** @param {import("../timeline.js").Timeline} timeline */
  constructor(timeline) {
    const { settings } = timeline;
    this.timeline = timeline;
    this.shown = "?";
    this.list = el("div", { class: "tl-list" });
    const renumber = () => settings.bookmarks.sort((a, b) => a.time - b.time).map((bookmark, index) => ({ ...bookmark, number: index + 1 }));
    const actions = [
      button("Add", () => timeline.addBookmark(timeline.focusTime), "At the selection, or in the middle of the view. B adds one at the pointer."),
      button("Renumber by time", () => (settings.bookmarks = renumber())),
      button("Clear all", () => (settings.bookmarks = [])),
    ];
    this.element = el("div", {}, toolbar(el("span", { class: "cluster" }, ...actions)), this.list);
  }

  update() {
    const { bookmarks } = this.timeline.settings;
    if (JSON.stringify(bookmarks) === this.shown) return;
    this.shown = JSON.stringify(bookmarks);
    const none = el("p", { class: "note" }, "Point at a time and press B. Bookmarks are kept in the page's URL.");
    this.list.replaceChildren(...(bookmarks.length ? bookmarks.map((bookmark) => this.line(bookmark, bookmarks)) : [none]));
  }

  /** @param {import("../settings.js").Bookmark} bookmark @param {import("../settings.js").Bookmark[]} all */
  line(bookmark, all) {
    const { timeline } = this;
    const number = el("input", { type: "number", min: 1, value: bookmark.number, "aria-label": "Number" });
    const note = el("input", { class: "tl-wide", value: bookmark.note, placeholder: "Note", "aria-label": "Note" });
    number.addEventListener("change", () => {
      const wanted = Math.max(1, Math.round(Number(number.value)) || 1);
      // A number that is taken is swapped.
      timeline.settings.bookmarks = all.map((one) => ({ ...one, number: one === bookmark ? wanted : one.number === wanted ? bookmark.number : one.number }));
    });
    note.addEventListener("input", () => {
      bookmark.note = note.value;
      // The list must not be rebuilt under the user's typing.
      this.shown = JSON.stringify(all);
      timeline.settings.bookmarks = all;
    });
    const jump = button(formatExactTime(bookmark.time), () => timeline.centreOn(bookmark.time), "Jump to it");
    return toolbar(number, jump, note, button("Delete", () => (timeline.settings.bookmarks = all.filter((one) => one !== bookmark))));
  }
}
