// One chart over time. Its words are HTML, so they keep their size at any width.

import { fill, h } from "../dom.js";

/**
 * @typedef {{value: number, low?: number, high?: number, words: string}} Point
 * @typedef {{name: string, colour: number, points: (Point | null)[]}} Series
 *
 * @typedef {object} Axis
 * @property {string[]} titles One for each period.
 * @property {(number | undefined)[]} versions The version that began to answer in each.
 * @property {number} resting The period that is read out while none is pointed at.
 * @property {EventTarget} cursor It fires "move" with the period that is pointed at in any chart.
 */

/** The share of the chart's width that a version's marker needs. */
const NAME_WIDTH = 0.1;
/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** A round number that is at least `most`, and whose half is round too. @param {number} most */
function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/** @param {Axis} axis @param {Series[]} series @param {"bars" | "lines" | "intervals"} kind Only bars are counts; the others are shares. */
export function timeChart({ titles, versions, resting, cursor }, series, kind) {
  const most = Math.max(...series.flatMap((x) => x.points.map((point) => point?.value ?? 0)));
  const top = kind === "intervals" ? 1 : roundUp(Math.max(most, kind === "bars" ? 2 : 0.1));
  const least = Math.min(...series.flatMap((x) => x.points.map((point) => point?.low ?? point?.value ?? top)));
  const bottom = kind !== "bars" && top === 1 && least >= 0.5 ? 0.5 : 0;
  const tick = (/** @type {number} */ value) =>
    value.toLocaleString("en", kind === "bars" ? { notation: "compact" } : { style: "percent" });
  const x = (/** @type {number} */ index) => (100 * (index + 0.5)) / titles.length;
  const y = (/** @type {number} */ value) => (100 * (value - bottom)) / (top - bottom);
  const reading = h("div.legend", { "aria-hidden": "true" });
  const band = h("div.band");
  let chosen = resting;

  /** @param {Series} one @param {number} place */
  function draw({ colour, points }, place) {
    const aside = kind === "intervals" ? 0.3 * (place - (series.length - 1) / 2) : 0;
    const marks = points.map((point, index) => {
      if (!point) return null;
      const { value, low = 0, high = value } = point;
      const left = `${x(index + aside)}%`;
      const alone = !points[index - 1] && !points[index + 1];
      return [
        kind !== "lines" &&
          h(kind === "bars" ? "i.column" : "i.interval", {
            style: { left, bottom: `${y(low)}%`, height: `${y(high) - y(low)}%` },
          }),
        (kind === "intervals" || (kind === "lines" && alone)) &&
          h("i.point", { style: { left, bottom: `${y(value)}%` } }),
      ];
    });
    const corners = points.map((point, index) => (point ? `${x(index)},${100 - y(point.value)}` : "|"));
    const runs = corners
      .join(" ")
      .split("|")
      .filter((run) => run.trim())
      .map((run) => h("polyline", { points: run }));
    const lines = kind === "lines" && h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, runs);
    return h(`div.series.colour-${colour}`, lines, marks);
  }

  /** @param {number} index */
  function read(index) {
    chosen = index;
    band.style.left = `${x(index - 0.5)}%`;
    const values = series.map(({ points }) => points[index]?.words ?? "none");
    const keys = series.map(({ name, colour }, place) =>
      h(`span.colour-${colour}`, h("i"), name, " ", h("strong", values[place])),
    );
    fill(reading, h("span.when", titles[index]), keys);
    plot.ariaValueNow = index;
    plot.ariaValueText = `${titles[index]}: ${series.map(({ name }, place) => `${name} ${values[place]}`).join(", ")}`;
  }

  /** @param {number} index */
  function move(index) {
    cursor.dispatchEvent(new CustomEvent("move", { detail: Math.max(0, Math.min(titles.length - 1, index)) }));
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const { left, width } = plot.getBoundingClientRect();
    move(Math.floor((titles.length * (event.clientX - left)) / width));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    move(chosen + STEPS[event.key]);
  }

  const changes = versions.map((version, index) => {
    const crowded = versions.slice(index + 1, index + Math.ceil(NAME_WIDTH * titles.length)).some(Boolean);
    return version && h("div.change", { style: { left: `${x(index - 0.5)}%` } }, !crowded && h("span", `v${version}`));
  });
  const plot = h(
    "div.area",
    {
      tabindex: 0,
      role: "slider",
      "aria-label": `${series.map(({ name }) => name).join(", ")}, by period`,
      "aria-valuemin": 0,
      "aria-valuemax": titles.length - 1,
      style: { "--slot": `${100 / titles.length}%` },
      onpointermove: point,
      onpointerdown: point,
      onkeydown,
    },
    band,
    [bottom, (bottom + top) / 2, top].map((value) =>
      h("div.level", { style: { bottom: `${y(value)}%` } }, h("span", tick(value))),
    ),
    changes,
    series.map(draw),
  );
  cursor.addEventListener("move", (event) => read(/** @type {CustomEvent} */ (event).detail));
  read(resting);
  return h(
    "div.time-chart",
    plot,
    h("div.ends", { "aria-hidden": "true" }, h("span", titles[0]), h("span", titles.at(-1))),
    reading,
  );
}
