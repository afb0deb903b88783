// What the server found in a file: its first rows and its labels.

import { h } from "../dom.js";

/** @import { Preview } from "openapi" */
/** @typedef {{text_column: string[], pair_column: string[], label_column: string[]}} Columns */

const ROWS_SHOWN = 5;
const LABELS_SHOWN = 40;

/** @param {Preview} found */
export function labelsOf({ labels = [] }) {
  const badges = labels.slice(0, LABELS_SHOWN).map((x) => h("span.badge", `${x.name} · ${x.examples}`));
  return h("div.row.words", badges, labels.length > LABELS_SHOWN && `and ${labels.length - LABELS_SHOWN} more`);
}

/** The chosen columns come first, so that they are visible on a phone. @param {Preview} found @param {Columns} columns */
export function rowsOf(found, { text_column, pair_column, label_column }) {
  const read = [...text_column, ...pair_column, ...label_column];
  const shown = [
    ...[text_column, pair_column].map((names) => ({ kind: ".read", names })),
    ...label_column.map((name) => ({ kind: ".read.label", names: [name] })),
    ...found.columns.filter((name) => !read.includes(name)).map((name) => ({ kind: "", names: [name] })),
  ].filter(({ names }) => names.some((name) => found.columns.includes(name)));
  const head = shown.map(({ kind, names }) => h(`th${kind}`, { scope: "col" }, names.join(" + ")));
  /** @param {string[]} row */
  const cells = (row) =>
    shown.map(({ kind, names }) => {
      const parts = names.map((name) => row[found.columns.indexOf(name)]);
      return h(`td${kind}`, h("div", parts.filter(Boolean).join("\n")));
    });
  const rows = found.rows.slice(0, ROWS_SHOWN).map((row) => h("tr", cells(row)));
  const table = h("table.preview", h("thead", h("tr", head)), h("tbody", rows));
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": "The first rows" }, table);
}
