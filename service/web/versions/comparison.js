// Two versions on the test set: the difference with its interval, and the rows that flipped.

import { call } from "../api.js";
import { button, card, counted, field, fill, h, percent } from "../dom.js";
import { wordsOf } from "../guide/questions.js";
import { truthOf } from "../monitor/entries.js";
import { loader, query } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { gist } from "../shared/wording.js";
import { serveButton } from "./serving.js";

/** @import { Changed, ComparisonReply, Paired, VersionReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const PAGE = 5;
const MORE = 25;
/** @type {Record<string, string>} */
const OUTCOMES = { fixed: ".strong", broken: ".wrong" };

/** @param {Context} context */
export function comparisonCard(context) {
  const place = h("div.stack");
  /** @type {HTMLSelectElement[]} */
  const [first, second] = [0, 1].map(() => h("select", { onchange: () => compare() }));
  const element = card(
    "Compare two versions",
    h("div.row.fields.compact", field("From", first), field("To", second)),
    place,
  );
  /** @type {VersionReply[]} */
  let versions = [];
  let tested = false;
  /** The versions, and which served, when the default pair was last chosen. */
  let offered = "";

  /** @param {object} page @returns {Promise<ComparisonReply>} */
  const ask = (page) =>
    call("GET", `${context.path("comparison")}?${query({ a: first.value, b: second.value, ...page })}`);
  const load = loader(place, async () => (first.value === second.value ? null : ask({ limit: PAGE })), draw);

  function compare() {
    element.hidden = !tested || versions.length < 2;
    if (!element.hidden) load();
  }

  /** @param {ComparisonReply | null} found */
  function draw(found) {
    if (!found) return h("p.soft", "Choose two different versions.");
    const { a, b, verdict, plain_accuracy: plain, accuracy: balanced } = found;
    const reach = Math.max(0.05, ...[plain, balanced].flatMap((x) => [-x.difference.low, x.difference.high]));
    const serve =
      may("write") &&
      b !== context.classifier.version &&
      serveButton(context, b, verdict === "worse" ? "" : ".primary");
    return [
      h("div.row.spread", h("p.grow.wide", { role: "status" }, h("strong", gist(found.summary))), serve),
      h("div.columns", difference("Accuracy", plain, reach), difference("Balanced accuracy", balanced, reach)),
      h(
        "p.soft",
        "Balanced accuracy counts every label equally. Each band is a 90% interval, and one that crosses zero may be chance.",
        context.classifier.multi_label && " A text with only some of its labels right gets part of the credit.",
        found.left_out > 0 &&
          ` It leaves out ${counted(found.left_out, "test example")} that either version learned from.`,
      ),
      h(
        "h3",
        `Of ${counted(found.count, "test example")}, version ${b} fixes ${found.fixed} and breaks ${found.broken}`,
      ),
      flips(found, (cursor) => ask({ a, b, cursor, limit: MORE })),
    ];
  }

  /** By default the newest against the one that answers, or else against the last that did. @param {VersionReply[]} found */
  function offer(found) {
    versions = found;
    const serving = found.find((x) => x.serving);
    const state = `${found.map((x) => x.version)} ${serving?.version}`;
    if (state === offered) return;
    offered = state;
    const [newest, ...older] = found;
    const pair = [older.find((x) => x.serving) ?? older.find((x) => !x.held) ?? older[0], newest];
    for (const [side, select] of [first, second].entries()) {
      const option = (/** @type {VersionReply} */ x) =>
        h(
          "option",
          { value: x.version, selected: x === pair[side] },
          `Version ${x.version}${x.serving ? " (answering)" : ""}`,
        );
      fill(select, found.map(option));
    }
    fill(place); // The old comparison, and its button, were about another pair.
    compare();
  }

  /** @param {number} count */
  function useTestSet(count) {
    tested = count > 0;
    compare();
  }

  element.hidden = true;
  return { element, offer, useTestSet };
}

/** @param {number} share */
const points = (share) =>
  (100 * share)
    .toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 })
    .replace("-", "−");

/** @param {string} title @param {Paired} paired @param {number} reach The difference at either end of the scale. */
function difference(title, { a, b, difference: { value, low, high } }, reach) {
  const x = (/** @type {number} */ share) => 50 + (45 * share) / reach;
  return h(
    high < 0 ? "div.difference.worse" : "div.difference",
    h("div.row.spread", h("span", `${title}: ${percent(a)} → ${percent(b)}`), h("strong", `${points(value)} points`)),
    h(
      "div.bar",
      { "aria-hidden": "true" },
      h("div.range", { style: { left: `${x(low)}%`, width: `${x(high) - x(low)}%` } }),
      h("div.zero"),
      h("div.mark", { style: { left: `${x(value)}%` } }),
    ),
    h("p.soft", `Probably between ${points(low)} and ${points(high)}.`),
  );
}

/** @param {ComparisonReply} found @param {(cursor: string | null) => Promise<ComparisonReply>} nextPage */
function flips(found, nextPage) {
  /** @param {Changed} flip @param {"truth" | "a" | "b"} side */
  const names = (flip, side) => truthOf({ labels: flip[side], out_of_scope: flip.out_of_scope.includes(side) });
  /** @param {Changed} flip */
  const row = (flip) =>
    h(
      "li",
      { tabindex: -1 },
      h("p.text", wordsOf(flip)),
      h(
        "p.row.words",
        h(`span.badge${OUTCOMES[flip.outcome] ?? ""}`, flip.outcome),
        h(
          "span.soft",
          `${names(flip, "a")} → ${names(flip, "b")}`,
          flip.outcome === "changed" && `, but should be ${names(flip, "truth")}`,
        ),
      ),
    );
  const list = h("ul.plain.items.flips", { "aria-label": "Answers that changed" }, found.changed.map(row));
  let cursor = found.next_cursor;
  const more = button(".small", "Show more", async () => {
    const page = await nextPage(cursor);
    const rows = page.changed.map(row);
    list.append(...rows);
    rows[0]?.focus({ preventScroll: true });
    cursor = page.next_cursor;
    if (!cursor) more.remove();
  });
  return found.changed.length > 0 && [list, h("div.row", cursor && more)];
}
