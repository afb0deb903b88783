// @ts-nocheck
// Figures as pictures.

import { fill, h, percent } from "./dom.js";

const MATRIX_LABELS = 10;

export const bar = (share) => h("div.bar", { "aria-hidden": "true" }, h("div", { style: { width: `${100 * share}%` } }));

export function intervalBar({ value, low, high }) {
  return h(
    "div.bar",
    { role: "img", "aria-label": `${percent(value)}, between ${percent(low)} and ${percent(high)}` },
    h("div.range", { style: { left: `${100 * low}%`, width: `${100 * (high - low)}%` } }),
    h("div.mark", { style: { left: `${100 * value}%` } }),
  );
}

/** Of many labels, only those in the commonest confusions. */
export function confusionMatrix({ labels, confusions }) {
  const involved = new Set([...confusions.flatMap((x) => [x.label, x.predicted]), ...labels.map((x) => x.name)]);
  const names = [...involved].slice(0, MATRIX_LABELS);
  const shown = labels.filter((label) => names.includes(label.name));
  const rows = shown.map((row) => {
    const cells = shown.map((column) => {
      const confused = confusions.find((x) => x.label === row.name && x.predicted === column.name);
      const count = row === column ? Math.round(row.recall * row.tested) : (confused?.count ?? 0);
      const heat = count ? 15 + (40 * count) / row.tested : 0;
      return h(row === column ? "td.right" : "td", { style: { "--heat": `${heat}%` } }, count || "");
    });
    return h("tr", h("th", { scope: "row", title: row.name }, row.name), cells);
  });
  const head = h("tr", h("th"), shown.map((x) => h("th", { scope: "col", title: x.name }, h("span", x.name))));
  return [
    h("div.scroll", { tabindex: 0 }, h("table.matrix", h("thead", head), h("tbody", rows))),
    labels.length > shown.length && h("p.soft", `The ${shown.length} most confused of ${labels.length} labels.`),
  ];
}

/** Precision against the share answered. Dragging, or the slider, calls `choose` with a point. */
export function thresholdChart(points, start, choose) {
  const [left, right, top, bottom] = [44, 388, 12, 180];
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map((x) => x.precision))) / 5);
  const x = (share) => left + (right - left) * (1 - share);
  const y = (share) => bottom - ((bottom - top) * (Math.max(share, floor) - floor)) / (1 - floor);
  const line = (kind, key) => h(kind, { points: points.map((p) => `${x(p.answered)},${y(p[key])}`).join(" ") });
  const handle = h("circle", { r: 9 });
  const slider = h("input", { type: "range", min: 0, max: points.length - 1, "aria-label": "Confidence threshold" });
  const reading = h("p", { "aria-live": "polite" });

  function select(index) {
    const point = points[index];
    slider.value = index;
    handle.setAttribute("cx", x(point.answered));
    handle.setAttribute("cy", y(point.precision));
    const outcome = `${percent(point.answered)} of texts are answered, and ${percent(point.precision)} of answers are right`;
    fill(reading, `At a confidence of ${percent(point.min_confidence)} or more, ${outcome} (probably at least ${percent(point.precision_at_least)}).`);
    choose(point);
  }
  function drag(event) {
    if (!event.buttons) return;
    const box = event.currentTarget.getBoundingClientRect();
    const distances = points.map((p) => Math.abs(x(p.answered) - (400 * (event.clientX - box.left)) / box.width));
    select(distances.indexOf(Math.min(...distances)));
  }

  const picture = h(
    "svg.chart",
    { viewBox: "0 0 400 218", "aria-hidden": "true", onpointerdown: drag, onpointermove: drag },
    [floor, (1 + floor) / 2, 1].map((share) => [
      h("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
      h("text", { x: left - 12, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    [1, 0.75, 0.5, 0.25, 0].map((share) => h("text", { x: x(share), y: bottom + 17, "text-anchor": "middle" }, percent(share))),
    h("text", { x: x(0.5), y: bottom + 34, "text-anchor": "middle" }, "share of texts answered"),
    line("polyline.bound", "precision_at_least"),
    line("polyline", "precision"),
    handle,
  );
  slider.addEventListener("input", () => select(Number(slider.value)));
  const reached = points.findIndex((point) => point.min_confidence >= start);
  select(reached < 0 ? points.length - 1 : reached);
  return [picture, slider, reading];
}
