// The log's figures as words and tables.

import { counted, h, percent } from "../dom.js";

/** @import { Estimate, VersionFigures } from "openapi" */
/** @typedef {Omit<VersionFigures, "version">} Figures */

/** @param {Estimate} estimate */
export const withInterval = ({ value, low, high }) => `${percent(value)} (${percent(low)} to ${percent(high)})`;

/** The accuracy among random feedback, and the biased one among all feedback. Either may be missing. @param {Figures} figures */
export function accuracies({ random, accuracy, feedback, random_accuracy, random_feedback }) {
  const all = accuracy && { ...accuracy, count: feedback };
  if (random) return { fair: all, biased: null };
  return { fair: random_accuracy && { ...random_accuracy, count: random_feedback }, biased: all };
}

/** @param {Figures} figures */
function accuracyCell(figures) {
  const { fair, biased } = accuracies(figures);
  return [
    fair && h("p", withInterval(fair), h("span.soft", ` from ${counted(fair.count, "random answer")}`)),
    biased &&
      h("p.soft", `${withInterval(biased)} from ${counted(biased.count, "answer")}, not ${fair ? "all " : ""}random`),
    !fair && !biased && h("p.soft", "no feedback"),
  ];
}

/** @param {string} first @param {(Figures & {title: string})[]} rows */
export function figuresTable(first, rows) {
  /** @type {Record<string, (row: Figures) => unknown>} */
  const columns = {
    Logged: (x) => x.predictions.toLocaleString("en"),
    Confidence: (x) => percent(x.confidence),
    Withheld: (x) => percent(Object.values(x.abstained).reduce((a, b) => a + b, 0) / x.predictions),
    Accuracy: accuracyCell,
  };
  const head = [first, ...Object.keys(columns)].map((name) => h("th", { scope: "col" }, name));
  const cells = (/** @type {Figures} */ row) =>
    Object.entries(columns).map(([name, cell]) => h("td", { "data-title": name }, cell(row)));
  const body = rows.map((row) => h("tr", h("th", { scope: "row" }, row.title), cells(row)));
  const region = { tabindex: 0, role: "region", "aria-label": `Figures by ${first.toLowerCase()}` };
  return h("div.scroll", region, h("table.figures", h("thead", h("tr", head)), h("tbody", body)));
}
