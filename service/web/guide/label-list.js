// The labels of a classifier that is not made yet. Rows are read on submit, so none needs confirming.

import { counted, fill, h } from "../dom.js";
import { findLabel, tidy } from "../shared/label-picker.js";

/** @import { Typical } from "openapi" */

/**
 * @typedef {object} Row
 * @property {HTMLInputElement} name
 * @property {HTMLInputElement} description
 * @property {HTMLElement} element
 * @property {HTMLElement} note
 * @property {{texts: Typical[], release(): void}[]} groups The topics that became this label.
 */

export class LabelList {
  /** @type {Row[]} */
  #rows = [];
  #list = h("div.label-list");
  #more = h("button.small", { type: "button", onclick: () => this.#add().name.focus() }, "Add a label");
  /** @type {HTMLElement} */
  element = h("div.stack", this.#list, h("div.row", this.#more, h("span.soft", "Or paste a list, one a line.")));

  constructor() {
    this.#add();
    this.#add();
  }

  get names() {
    return this.#rows.map((row) => tidy(row.name.value)).filter(Boolean);
  }

  /** @param {string} name @param {Typical[]} typical @param {(adopted: boolean) => void} shown */
  adopt(name, typical, shown) {
    const row = this.#rows.find((x) => tidy(x.name.value) === name) ?? this.#emptyRow();
    row.name.value = name;
    row.groups.push({ texts: typical, release: () => shown(false) });
    fill(row.note, `With ${counted(row.groups.flatMap((x) => x.texts).length, "example")} from the topics.`);
    shown(true);
  }

  /** The fields of the request that creates the classifier. @param {boolean} multi */
  definition(multi) {
    const rows = this.#rows.filter((x) => tidy(x.name.value) || tidy(x.description.value) || x.groups.length);
    const labels = rows.map((row) => tidy(row.name.value));
    const repeated = labels.find((name, index) => findLabel(labels.slice(0, index), name));
    if (labels.includes("")) throw new Error("One label has no name. Name it, or remove it.");
    if (repeated) throw new Error(`“${repeated}” is among the labels twice. Remove one, or rename it.`);
    if (labels.length < 2) throw new Error("Name at least two labels. One of them can be “other”.");
    const descriptions = rows.map((row, index) => [labels[index], tidy(row.description.value)]);
    const examples = rows.flatMap((row, index) => {
      const labelling = multi ? { labels: [labels[index]] } : { label: labels[index] };
      return row.groups.flatMap((group) =>
        group.texts.map(({ text, text_pair }) => ({ text, text_pair, ...labelling })),
      );
    });
    return { labels, descriptions: Object.fromEntries(descriptions.filter(([, text]) => text)), examples };
  }

  #emptyRow() {
    return this.#rows.find((x) => !x.name.value && !x.description.value && !x.groups.length) ?? this.#add();
  }

  #add() {
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || !row.name.value) return;
      (this.#rows[this.#rows.indexOf(row) + 1] ?? this.#add()).name.focus();
    };
    const onpaste = (/** @type {ClipboardEvent} */ event) => this.#paste(event, row);
    const name = h("input", { "aria-label": "Label", placeholder: "Label", onkeydown, onpaste });
    const description = h("input", { "aria-label": "Description", placeholder: "Description (optional)", onkeydown });
    // The second half of a double click would land on the row that moves up.
    const onclick = (/** @type {MouseEvent} */ event) => event.detail < 2 && this.#remove(row);
    const remove = h("button", { type: "button", "aria-label": "Remove this label", onclick }, "×");
    const note = h("p.soft");
    /** @type {Row} */
    const row = { name, description, note, groups: [], element: h("div", name, description, remove, note) };
    this.#rows.push(row);
    this.#list.append(row.element);
    return row;
  }

  /** @param {Row} row */
  #remove(row) {
    this.#rows = this.#rows.filter((other) => other !== row);
    row.element.remove();
    for (const group of row.groups) group.release();
    this.#more.focus();
  }

  /** Two columns from a spreadsheet come with a tab between them. @param {ClipboardEvent} event @param {Row} first */
  #paste(event, first) {
    const lines = (event.clipboardData?.getData("text") ?? "").split("\n").filter(tidy);
    if (lines.length < 2) return;
    event.preventDefault();
    for (const line of lines) {
      const [name, description = ""] = line.split("\t").map(tidy);
      const row = first.name.value ? this.#emptyRow() : first;
      row.name.value = name;
      row.description.value ||= description;
    }
  }
}
