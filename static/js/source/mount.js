// Listings, the links to them, and the slices of time.

import { all } from "../dom.js";
import { offerSource } from "./link.js";
import { mountSlices } from "./slices.js";
import { linkStaticParts } from "./static-parts.js";
import { mountStepper } from "./stepper.js";

/** @param {HTMLElement} root @param {import("../view.js").View} view */
export function mountSource(root, view) {
  const { store, data } = view;
  const [tools] = all(root, '[data-widget="source"]');
  const section = tools?.closest("section");
  if (section && data.source) {
    offerSource(store, section.id, data.source.functions);
    for (const node of all(section, '[data-widget="more-source"]')) node.remove();
    mountStepper(section, tools, store, data.source.functions);
    linkStaticParts(root, store, data.source.functions);
  }
  if (data.source?.elsewhere) {
    offerSource(store, data.source.elsewhere, data.source.functions, true);
    linkStaticParts(root, store, data.source.functions);
  }
  const [strip] = all(root, '[data-widget="slices"]:has(.picture)');
  if (strip && data.slices) mountSlices(strip, view, data.slices);
}
