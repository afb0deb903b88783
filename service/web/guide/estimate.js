// How good the classifier is so far, and how that has moved.

import { call } from "../api.js";
import { bar, intervalBar } from "../charts.js";
import { counted, fill, h, percent } from "../dom.js";
import { loader } from "../shared/loading.js";
import { onChange } from "./answers.js";

/** @import { Estimate, Report } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const LABELS_SHOWN = 12;

/** @param {Context} context */
export function estimateCard(context) {
  const figures = h("div.stack", { "aria-live": "polite" });
  const state = h("p.soft");
  const examples = h("div.stack");
  const ask = () => call("GET", context.path("report"));
  const load = loader(figures, ask, (/** @type {Report} */ report) => describe(context, report));

  function drawState() {
    const { status, pinned, labels, checked } = context.classifier;
    const learning = pinned
      ? " An older version answers, so the estimate stays."
      : status === "adapting" && " Learning…";
    fill(state, `${checked.toLocaleString("en")} checked at random.`, learning);
    const most = Math.max(8, ...labels.map((x) => x.examples));
    const many = labels.length > LABELS_SHOWN;
    const shown = many ? labels.toSorted((a, b) => a.examples - b.examples).slice(0, LABELS_SHOWN) : labels;
    const rows = shown.map((x) => [h("span", x.name), bar(x.examples / most), h("span.number", x.examples)]);
    fill(examples, h("h3", many ? "Labels with the fewest examples" : "Examples"), h("div.tally", rows));
  }

  drawState();
  load();
  onChange(context, drawState);
  context.addEventListener("settled", load);
  const title = context.classifier.multi_label ? "Estimated F1" : "Estimated accuracy";
  return h("section.card.estimate", { "aria-label": title }, h("h2", title), figures, examples, state);
}

/** @param {Estimate} estimate */
const range = ({ low, high }) => `probably ${percent(low)} to ${percent(high)}`;

/** @param {Context} context @param {Report} report */
function describe({ classifier }, report) {
  // The same figure as the report's own headline.
  const estimate = (report.label_shares !== "even" && report.plain_accuracy) || report.accuracy;
  const checked = report.checked_accuracy;
  if (!estimate) {
    const why = "It has too few examples to test itself on. Confirm some, and an estimate appears here.";
    return [h("span.large.untested", "Untested"), h("p.soft", why)];
  }
  return [
    h("div.row.figure", h("span.large", percent(estimate.value)), h("span.soft", range(estimate))),
    intervalBar(estimate),
    trail(`estimates ${classifier.id}`, report.tested, estimate.value),
    h("p.soft", `From ${counted(report.tested, "example")}, each held out when it was tested.`),
    checked
      ? h("p.checked", h("strong", percent(checked.value)), ` on the texts checked at random, ${range(checked)}.`)
      : h("p.soft", "No text drawn at random has been tested yet."),
  ];
}

/**
 * The estimates that this browser tab has seen, as a sparkline. The server keeps only the last few versions.
 * @param {string} memory @param {number} tested @param {number} value
 */
function trail(memory, tested, value) {
  /** @type {[number, number][]} */
  const earlier = JSON.parse(sessionStorage.getItem(memory) ?? "[]");
  const points = [...earlier.filter(([count]) => count < tested), [tested, value]];
  sessionStorage.setItem(memory, JSON.stringify(points));
  if (points.length < 2) return null;
  const [[first, from]] = points;
  const values = points.map(([, share]) => share);
  const [low, high] = [Math.min(...values) - 0.05, Math.max(...values) + 0.05];
  const places = points.map(([count, share]) => [
    6 + (228 * (count - first)) / (tested - first),
    46 - (44 * (share - low)) / (high - low),
  ]);
  const dots = places.map(([cx, cy]) => h("circle", { cx, cy, r: 3 }));
  const line = h("polyline", { points: places.join(" ") });
  const ends = [`${percent(from)} at ${first}`, `${percent(value)} at ${counted(tested, "example")}`];
  const caption = ends.map((text) => h("span", text));
  return h(
    "div",
    h("svg.trail", { viewBox: "0 0 240 48", "aria-hidden": "true" }, line, dots),
    h("div.row.spread.soft", caption),
  );
}
