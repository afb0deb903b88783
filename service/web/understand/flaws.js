// The examples that look mislabelled, contradict each other, or are copies.

import { card, fill, h } from "../dom.js";
import { brieflyInert } from "../shared/keys.js";
import { conflictRow, copiesRow, suspectRow } from "./flaw-rows.js";

/** @import { Report } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const FIRST_SHOWN = 3;

/**
 * A list that follows each new report, but keeps its mended rows until the view is left.
 * @template Flaw
 * @param {string} title
 * @param {(flaw: Flaw) => HTMLElement} draw
 */
function section(title, draw) {
  /** @type {Map<string, HTMLElement>} */
  const rows = new Map();
  /** @type {Flaw[]} */
  let flaws = [];
  let limit = FIRST_SHOWN;
  const [count, list] = [h("span.badge"), h("ul.plain.items", { "aria-label": title })];
  const more = h("button.small", { onclick: showAll });
  const element = h("section.flaws", h("div.row", h("h3", title), count), list, h("div.row", more));

  function showAll() {
    const { length } = list.children;
    limit = Infinity;
    show(flaws);
    list.children[length]?.focus({ preventScroll: true });
  }

  /** @param {Flaw[]} found */
  function show(found) {
    flaws = found;
    const open = new Map(found.map((flaw) => [keyOf(flaw), flaw]));
    const cleared = [...rows].filter(([key, row]) => !open.has(key) && !row.matches(".mended"));
    for (const [key, row] of cleared) {
      row.remove();
      rows.delete(key);
    }
    if (cleared.length) brieflyInert(list);
    let shown = [...rows.keys()].filter((key) => open.has(key)).length;
    for (const [key, flaw] of open) {
      if (rows.has(key) || shown >= limit) continue;
      rows.set(key, list.appendChild(draw(flaw)));
      shown += 1;
    }
    fill(count, `${found.length} to check`);
    fill(more, `Show all ${found.length}`);
    more.hidden = shown === found.length;
    element.hidden = !rows.size;
  }

  return { element, show };
}

/** All that a row shows. A suspect's confidence changes with every build. @param {unknown} flaw */
const keyOf = (flaw) => JSON.stringify(flaw, (name, value) => (name === "confidence" ? undefined : value));

/** @param {Context} context */
export function flawsCard(context) {
  const suspects = section("Perhaps mislabelled", suspectRow.bind(null, context));
  const conflicts = section("One text with different labels", conflictRow.bind(null, context));
  const copies = section("Copies", copiesRow.bind(null, context));
  const sections = [suspects, conflicts, copies].map((x) => x.element);
  const none = h("p.soft", "None looks mislabelled, contradicts another or is a copy.");

  /** @param {Report} report */
  function show(report) {
    suspects.show(report.suspects);
    conflicts.show(report.conflicts);
    copies.show(report.duplicates);
    none.hidden = sections.some((x) => !x.hidden);
  }

  return { element: card("Examples to check", none, sections), show };
}
