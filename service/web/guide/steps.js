// The guided path's steps, which begin before a classifier exists and go on within it.

import { h } from "../dom.js";
import { may } from "../shared/role.js";

const TITLES = { texts: "Texts", labels: "Labels", confirm: "Confirm", counts: "Counts", download: "Download" };

/** @typedef {keyof typeof TITLES} Step */

/** @param {string} name @param {Step} step */
export const addressOf = (name, step) => `#/c/${name}/guide/${step}`;

/** Those that the key may take. @returns {Step[]} */
export function ownSteps() {
  if (may("write")) return /** @type {Step[]} */ (Object.keys(TITLES));
  return may("label") ? ["confirm", "counts"] : ["counts"];
}

/** @param {Step} current @param {(step: Step) => string | false} link False for a step that cannot be reached yet. */
export function stepper(current, link) {
  const items = ownSteps().map((step, index) => {
    const attributes = { href: link(step), "aria-current": step === current && "step" };
    return h("li", h("a", attributes, h("span.count", { "aria-hidden": "true" }, index + 1), TITLES[step]));
  });
  return items.length > 1 && h("nav.steps", { "aria-label": "Steps" }, h("ol", items));
}

/** @param {string} title @param {string} href */
export const onwards = (title, href) => h("div.row.onwards", h("a.button.primary", { href }, title));

export const stillReading = () =>
  h(
    "section.card.reading",
    h("h2", "Reading your texts"),
    h("p.soft", "This happens once. You can leave, and come back later."),
  );
