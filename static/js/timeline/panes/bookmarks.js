// The list of bookmarks.

import { button, el, toolbar } from "../../dom.js";
import { shorten } from "../../format.js";
import { formatExactTime } from "../model/time-axis.js";

export class BookmarksPane {
  /** @param {import("../timeline.js").Timeline} timeline */
  constructor(timeline) {
    const { settings } = timeline;
    this.timeline = timeline;
    this.shown = "?";
    this.list = el("div", { class: "tl-list" });
    const renumber = () => settings.bookmarks.sort((a, b) => timeline.bookmarkTime(a) - timeline.bookmarkTime(b)).map((bookmark, index) => ({ ...bookmark, number: index + 1 }));
    const actions = [
      button("Add", () => timeline.addBookmark(timeline.focusTime), "At the selection, or in the middle of the view. B adds one at the pointer."),
      button("Renumber by time", () => (settings.bookmarks = renumber())),
      button("Clear all", () => (settings.bookmarks = [])),
    ];
    this.element = el("div", {}, toolbar(el("span", { class: "cluster" }, ...actions)), this.list);
  }

  update() {
    const { bookmarks } = this.timeline.settings;
    const state = JSON.stringify([bookmarks, this.timeline.offsets]);
    if (state === this.shown) return;
    this.shown = state;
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
      this.shown = JSON.stringify([all, timeline.offsets]);
      timeline.settings.bookmarks = all;
    });
    const time = timeline.bookmarkTime(bookmark);
    const jump = button(formatExactTime(time), () => timeline.showBookmark(bookmark), "Jump to it");
    const runs = timeline.tree.roots.map(({ run, label }) => el("option", { selected: run === bookmark.run }, shorten(label, 30)));
    const owner = el("select", { "aria-label": "Moves with", title: "The run that it moves with" }, ...runs);
    owner.addEventListener("change", () => {
      const run = owner.selectedIndex;
      timeline.settings.bookmarks = all.map((one) => (one === bookmark ? { ...one, run, time: time - timeline.offsets[run] } : one));
    });
    return toolbar(number, jump, runs.length > 1 && owner, note, button("Delete", () => (timeline.settings.bookmarks = all.filter((one) => one !== bookmark))));
  }
}
