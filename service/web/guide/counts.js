// Each label's count and share, for all the texts and by segment.

import { call } from "../api.js";
import { button, card, counted, field, fill, h, percent } from "../dom.js";
import { follow, loader, query } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { treeRows } from "../shared/tree.js";
import { worded } from "../shared/wording.js";
import { addressOf, onwards } from "./steps.js";
import { withinLabels } from "./within.js";

/** @import { CountsReply, Estimate, Segment, Share } from "openapi" */
/** @import { Context } from "../shared/types.js" */
/** @typedef {CountsReply | Segment} Tally */

const SEGMENTS_AT_ONCE = 12;
const memoryOf = (/** @type {string} */ id) => `counts by ${id}`;

/** @param {Context} context */
export function countsStep(context) {
  const { id, name } = context.classifier;
  const memory = memoryOf(id);
  const progress = h("div.stack");
  const place = h("div.stack");
  const by = h("select", { onchange: changeColumn });
  const thenBy = h("select", { onchange: changeColumn });
  const second = field("Then by", thenBy);
  const choice = h("div.row.compact", { hidden: true }, field("Count by", by), second);
  const chosen = () => (by.value ? [...new Set([by.value, thenBy.value].filter(Boolean))] : []);

  async function ask() {
    if (!by.length) offerColumns();
    second.hidden = !by.value || thenBy.length < 3;
    const columns = chosen().map((x) => query({ by: x }));
    for (;;) {
      /** @type {CountsReply} */
      const counts = await call("GET", `${context.path("counts")}?wait=0&${columns.join("&")}`);
      if (!counts.job) return counts;
      await follow(progress, "Labelling the texts", () => call("GET", `v1/jobs/${counts.job}`), context.signal);
    }
  }

  function offerColumns() {
    const columns = context.classifier.text_columns;
    /** @param {string} key */
    const options = (key) =>
      columns.map((x) => h("option", { value: x, selected: x === sessionStorage.getItem(key) }, x));
    fill(by, h("option", { value: "" }, "All texts together"), options(memory));
    fill(thenBy, h("option", { value: "" }, "Nothing more"), options(`then ${memory}`));
    choice.hidden = !columns.length;
  }

  function changeColumn() {
    sessionStorage.setItem(memory, by.value);
    sessionStorage.setItem(`then ${memory}`, thenBy.value);
    load();
  }

  /** @param {CountsReply} counts */
  function draw(counts) {
    const rows = [...counts.labels, ...counts.parents];
    const ranked = context.classifier.ordered ? rows : rows.sort((a, b) => size(b) - size(a));
    const order = ranked.map((x) => x.name);
    const figures = (/** @type {Tally} */ x, /** @type {number} */ scale) => [
      meanOf(x, counts.first_number),
      chart(x, order, scale),
    ];
    const segments = counts.segments ?? [];
    const check = h("a", { href: addressOf(name, "confirm") }, "Confirm some texts");
    const unchecked = "No text has been checked at random, so these are raw counts, which can be far from the truth. ";
    const overlap =
      context.classifier.multi_label && " A text may have several labels, so shares can exceed 100% in all.";
    return [
      counts.checked
        ? counts.note && h("p.note", counts.coded_notes.map(worded).join(" "))
        : h("p.note", unchecked, may("label") && [check, " to correct them."]),
      card(null, heading("h2", "All texts", counts), figures(counts, scaleOf([counts])), legend(counts, overlap)),
      segments.length > 0 && segmentCards(segments, chosen(), figures),
    ];
  }

  const load = loader(place, ask, draw);
  load();
  context.addEventListener("settled", load);
  if (!may("write")) return [choice, progress, place];
  const within = withinLabels(context, (other, column) => sessionStorage.setItem(memoryOf(other), column));
  return [choice, progress, place, within, onwards("Next: download", addressOf(name, "download"))];
}

/** @param {Share} count */
const size = (count) => count.estimate?.value ?? count.share;

/** The share at a chart's right edge, which charts that are compared have in common. @param {Tally[]} tallies */
function scaleOf(tallies) {
  const ends = tallies.flatMap((tally) =>
    [...tally.labels, ...tally.parents, tally.no_label, tally.non_answers].map((x) =>
      Math.max(x.share, x.estimate?.high ?? 0),
    ),
  );
  return Math.ceil(10 * ends.reduce((a, b) => Math.max(a, b), 0.1)) / 10;
}

/** @param {string} tag @param {string} title @param {Tally} tally */
function heading(tag, title, { texts, checked }) {
  const about = `${counted(texts, "text")}, ${checked ? checked.toLocaleString("en") : "none"} checked`;
  return h("div.row.spread", h(tag, title), h("span.soft", about));
}

/** @param {Segment[]} segments @param {string[]} columns @param {(tally: Tally, scale: number) => unknown} figures */
function segmentCards(segments, columns, figures) {
  const scale = scaleOf(segments);
  const rest = [...segments];
  const cards = h("div.columns");
  const more = button("", "Show more", add);
  function add() {
    for (const x of rest.splice(0, SEGMENTS_AT_ONCE)) {
      const title = x.values.map((value, n) => `${columns[n]}: ${value || "(blank)"}`).join(", ");
      cards.append(card(null, heading("h3", title, x), figures(x, scale)));
    }
    more.hidden = !rest.length;
  }
  add();
  return [cards, h("div.row", more)];
}

/** In the labels' own numbers, where they have them. @param {Tally} tally @param {number | null} first */
function meanOf({ mean }, first) {
  if (!mean) return null;
  const shown = (/** @type {number} */ level) => (level + (first ?? 0)).toFixed(2);
  const x = mean.estimate;
  const about = x ? `probably ${shown(x.low)} to ${shown(x.high)}` : "as counted";
  const unit = first === null ? ", where the lowest level is 0" : "";
  return h("p", h("strong", `Mean ${shown(x?.value ?? mean.predicted)}`), h("span.soft", `, ${about}${unit}`));
}

/** A table, so that it reads as well as it looks. @param {Tally} tally @param {string[]} order @param {number} scale */
function chart({ labels, parents, no_label, non_answers }, order, scale) {
  const corrected = labels.some((x) => x.estimate);
  const at = (/** @type {number} */ share) => `${(100 * share) / scale}%`;
  /** @param {Share} count @param {unknown} name */
  function rowOf({ predicted, share, estimate: x }, name) {
    const marks = x && [
      h("div.whisker", { style: { left: at(x.low), width: at(x.high - x.low) } }),
      h("div.dot", { style: { left: at(x.value) } }),
    ];
    const picture = h("div.plot", { "aria-hidden": "true" }, h("div.raw", { style: { width: at(share) } }), marks);
    const interval = x && [h("strong", percent(x.value)), h("p.soft", `${Math.round(100 * x.low)}–${percent(x.high)}`)];
    return h(
      "tr",
      h("th", { scope: "row" }, name, picture),
      corrected && h("td.number", interval),
      h("td.number", predicted.toLocaleString("en"), h("p.soft", percent(share))),
    );
  }
  const rows = [
    treeRows(labels, parents, (a, b) => order.indexOf(a.name) - order.indexOf(b.name), rowOf),
    rowOf(no_label, h("em", "No label fits")),
    non_answers.predicted > 0 && rowOf(non_answers, h("em", "No answer")),
  ];
  const titles = [corrected && "Corrected", "Raw count"].map((x) => x && h("th.number", { scope: "col" }, x));
  return h("table.counts", h("thead", h("tr", h("th", { scope: "col" }, "Label"), titles)), h("tbody", rows));
}

/** @param {CountsReply} counts @param {string | false} overlap */
function legend({ checked }, overlap) {
  const raw = h(
    "p.soft",
    h("span.key.raw"),
    "The raw count is how often you, or else the classifier, gave the label.",
    overlap,
  );
  const about =
    "The corrected share is the one to quote. It moves from the raw count as far as the checked texts support, and has a 90% interval.";
  return h("div", checked > 0 && h("p.soft", h("span.key.dot"), about), raw);
}
