// How often answers are right, against how much is answered.

import { h, percent } from "../dom.js";

/** @typedef {{threshold: number, reach: number, right: number, atLeast: number}} Point */

const [WIDTH, LEFT, RIGHT, TOP, BOTTOM] = [400, 48, 384, 12, 180];

/** @param {Point[]} points @param {string} axis What `reach` is a share of. @param {(index: number) => void} drag */
export function curve(points, axis, drag) {
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map((point) => point.right))) / 5);
  const x = (/** @type {number} */ share) => LEFT + (RIGHT - LEFT) * (1 - share);
  const y = (/** @type {number} */ share) => BOTTOM - ((BOTTOM - TOP) * (share - floor)) / (1 - floor);
  /** @param {string} kind @param {"right" | "atLeast"} key */
  const line = (kind, key) =>
    h(kind, {
      points: points
        .filter((point) => point[key] >= floor)
        .map((point) => `${x(point.reach)},${y(point[key])}`)
        .join(" "),
    });
  const handle = h("circle", { r: 9 });

  /** @param {PointerEvent} event */
  function onpointer({ buttons, clientX }) {
    if (!buttons) return;
    const { left, width } = element.getBoundingClientRect();
    const distances = points.map((point) => Math.abs(x(point.reach) - (WIDTH * (clientX - left)) / width));
    drag(distances.indexOf(Math.min(...distances)));
  }

  /** @param {Point} [point] */
  function mark(point) {
    handle.setAttribute("cx", x(point?.reach ?? 0));
    handle.setAttribute("cy", y(point?.right ?? floor));
  }

  /** @type {SVGElement} */
  const element = h(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} 218`, "aria-hidden": "true", onpointerdown: onpointer, onpointermove: onpointer },
    [floor, (1 + floor) / 2, 1].map((share) => [
      h("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      h("text", { x: LEFT - 12, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    [1, 0.75, 0.5, 0.25, 0].map((share) =>
      h("text", { x: x(share), y: BOTTOM + 17, "text-anchor": "middle" }, percent(share)),
    ),
    h("text", { x: x(0.5), y: BOTTOM + 34, "text-anchor": "middle" }, axis),
    line("polyline.bound", "atLeast"),
    line("polyline", "right"),
    handle,
  );
  return { element, mark };
}
