// Figures as bars.

import { h, percent } from "./dom.js";

/** @import { Estimate } from "openapi" */

/** @param {number} share */
export const bar = (share) =>
  h("div.bar", { "aria-hidden": "true" }, h("div", { style: { width: `${100 * share}%` } }));

/** @param {Estimate} estimate */
export function intervalBar({ value, low, high }) {
  return h(
    "div.bar",
    { role: "img", "aria-label": `${percent(value)}, between ${percent(low)} and ${percent(high)}` },
    h("div.range", { style: { left: `${100 * low}%`, width: `${100 * (high - low)}%` } }),
    h("div.mark", { style: { left: `${100 * value}%` } }),
  );
}
