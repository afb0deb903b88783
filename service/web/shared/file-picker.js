// The one way to take a file of texts: what is sent is always what the preview shows.

import { call, form } from "../api.js";
import { counted, dropZone, failure, field, fill, h, note, working } from "../dom.js";
import { messageOf, plainly } from "./wording.js";

/**
 * @typedef {object} Preview
 * @property {string[]} columns
 * @property {string[][]} rows
 * @property {string[]} text_columns
 * @property {string[]} warnings
 * @property {string | null} [error]
 * @property {number} [texts]
 * @property {string[]} [sheets]
 * @property {string | null} [sheet]
 * @property {number | null} [header_row]
 *
 * @typedef {Record<string, string | string[] | boolean | undefined>} Fields
 * @typedef {{name: string, texts?: number, form(fields?: Fields): FormData}} ChosenFile
 */

/** @type {Preview} */
const UNREAD = { columns: [], rows: [], text_columns: [], warnings: [] };
const ROWS_SHOWN = 5;

/** It fires "change" whenever `chosen` does. */
export class FilePicker extends EventTarget {
  /** Null while a file is being read, or cannot be. @type {ChosenFile | null} */
  chosen = null;
  /** @type {File | null} */
  #file = null;
  /** @type {Fields} */
  #hints = {};
  /** @type {string[]} */
  #sheets = [];
  #reads = 0;
  #preview = h("div.stack");

  /** @param {string} title */
  constructor(title) {
    super();
    const take = (/** @type {File} */ file) => this.#take(file);
    /** @type {HTMLElement} */
    this.element = h("div.stack.file-picker", dropZone(title, take), this.#preview);
  }

  clear() {
    this.#take(null);
  }

  /** @param {File | null} file */
  #take(file) {
    [this.#file, this.#hints, this.#sheets] = [file, {}, []];
    fill(this.#preview, file && working(`Reading ${file.name}…`));
    this.#read();
  }

  /** @param {ChosenFile | null} chosen */
  #choose(chosen) {
    this.chosen = chosen;
    this.dispatchEvent(new Event("change"));
  }

  async #read() {
    const [file, hints, read] = [this.#file, this.#hints, ++this.#reads];
    this.#choose(null);
    if (!file) return;
    this.#preview.ariaBusy = "true";
    /** @type {Preview} */
    const found = await call("POST", "v1/previews", form(file, { ...hints, labelled: false })).catch((error) => ({
      ...UNREAD,
      error: messageOf(error),
    }));
    if (read !== this.#reads) return;
    this.#preview.ariaBusy = null;
    const columns = found.text_columns.length ? found.text_columns : [hints.text_column ?? []].flat().map(String);
    this.#draw(file, found, columns);
    if (found.error) return;
    const body = (fields = {}) => form(file, { ...hints, text_column: columns, ...fields });
    this.#choose({ name: file.name, texts: found.texts, form: body });
  }

  /** Any hint but the columns' own can change their names. @param {Fields} hints */
  #hint(hints) {
    this.#hints = { ...this.#hints, text_column: undefined, ...hints };
    this.#read();
  }

  /** @param {File} file @param {Preview} found @param {string[]} columns */
  #draw(file, found, columns) {
    const focused = this.#preview.querySelector(":focus")?.name;
    const again = h("button.small", { type: "button", onclick: () => this.#read() }, "Read it again");
    fill(
      this.#preview,
      h("div.row", h("h3", file.name), Boolean(found.texts) && h("span.badge", counted(found.texts, "text"))),
      h("div.row.fields", this.#layout(found)),
      found.columns.length > 0 && [this.#columns(found, columns), rowsOf(found, columns)],
      found.warnings.filter((text) => !text.startsWith("Texts were read")).map((text) => note(plainly(text))),
      found.error && [failure(plainly(found.error)), h("div.row", again)],
    );
    if (focused) this.#preview.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
  }

  /** @param {Preview} found */
  #layout(found) {
    if (found.sheets?.length) this.#sheets = found.sheets;
    const { sheet = found.sheet, header, header_row: row } = this.#hints;
    const sheets = this.#sheets.map((name) => h("option", { value: name, selected: name === sheet }, name));
    const onSheet = () => this.#hint({ sheet: sheetChoice.value, header: undefined, header_row: undefined });
    const sheetChoice = h("select", { name: "sheet", onchange: onSheet }, !sheet && h("option", "Choose…"), sheets);

    const last = Math.max(20, found.header_row ?? 0);
    const rows = Array.from({ length: last }, (_, index) => [`${index + 1}`, `Row ${index + 1}`]);
    const guess = found.header_row && !row ? `Row ${found.header_row} (worked out)` : "Work it out";
    const current = header === false ? "none" : (row ?? "");
    const onRow = ({ target: { value } = rowChoice }) =>
      this.#hint(value === "none" ? { header: false, header_row: "" } : { header: undefined, header_row: value });
    const options = [["", guess], ["none", "There is none"], ...rows];
    /** @type {HTMLSelectElement} */
    const rowChoice = h(
      "select",
      { name: "header_row", onchange: onRow },
      options.map(([value, text]) => h("option", { value, selected: value === current }, text)),
    );

    const typed = Object.entries({ delimiter: "Delimiter", quote: "Quote", encoding: "Encoding" });
    const inputs = typed.map(([name, title]) => {
      const onchange = () => this.#hint({ [name]: input.value });
      const input = h("input", { name, value: this.#hints[name], placeholder: "worked out", onchange });
      return field(title, input);
    });
    const open = typed.some(([name]) => this.#hints[name]);
    return [
      this.#sheets.length > 1 && field("Sheet", sheetChoice),
      field("Row of column names", rowChoice),
      h("details.whole", { open }, h("summary.soft", "Delimiter and encoding"), h("div.row", inputs)),
    ];
  }

  /** @param {Preview} found @param {string[]} columns */
  #columns(found, columns) {
    /** @param {Event} event */
    const onclick = (event) => {
      const ticked = found.columns.filter((_, index) => boxes[index].checked);
      if (ticked.length) this.#hint({ text_column: ticked });
      else event.preventDefault(); // With none, the server would choose one unseen.
    };
    /** @type {HTMLInputElement[]} */
    const boxes = found.columns.map((name) =>
      h("input", { type: "checkbox", name: `column ${name}`, checked: columns.includes(name), onclick }),
    );
    const choices = found.columns.map((name, index) => h("label.choice", boxes[index], name));
    return h("fieldset", h("legend", "Text columns (several are joined)"), h("div.choices", choices));
  }
}

/** The texts come first, so that a phone shows them. @param {Preview} found @param {string[]} columns */
function rowsOf(found, columns) {
  const order = [...new Set([...columns, ...found.columns])].filter((name) => found.columns.includes(name));
  const kind = (/** @type {string} */ name) => (columns.includes(name) ? ".read" : "");
  const head = order.map((name) => h(`th${kind(name)}`, { scope: "col" }, name));
  const cells = (/** @type {string[]} */ row) =>
    order.map((name) => h(`td${kind(name)}`, h("div", row[found.columns.indexOf(name)])));
  const rows = found.rows.slice(0, ROWS_SHOWN).map((row) => h("tr", cells(row)));
  const table = h("table.preview", h("thead", h("tr", head)), h("tbody", rows));
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": "The first rows" }, table);
}
