// The guided path's steps, which begin before a classifier exists and go on within it.

import { h } from "../dom.js";

const TITLES = { texts: "Texts", labels: "Labels", confirm: "Confirm", counts: "Counts", download: "Download" };

/** @typedef {keyof typeof TITLES} Step */

/** @param {string} name @param {Step} step */
export const addressOf = (name, step) => `#/c/${name}/guide/${step}`;

/** @param {Step} current @param {(step: Step) => string | false} link False for a step that cannot be reached yet. */
export function stepper(current, link) {
  const items = Object.entries(TITLES).map(([step, title], index) => {
    const attributes = { href: link(/** @type {Step} */ (step)), "aria-current": step === current && "step" };
    return h("li", h("a", attributes, h("span.count", { "aria-hidden": "true" }, index + 1), title));
  });
  return h("nav.steps", { "aria-label": "Steps" }, h("ol", items));
}

/** @param {string} title @param {string} href */
export const onwards = (title, href) => h("div.row.onwards", h("a.button.primary", { href }, title));

export const stillReading = () =>
  h(
    "section.card.reading",
    h("h2", "Reading your texts"),
    h("p.soft", "This happens once. You can leave, and come back later."),
  );
