// The one way to take a file of texts or examples: what is sent is always what the preview shows.

import { call, form, pause, statusOf } from "../api.js";
import { counted, dropZone, failure, fill, h, note, working } from "../dom.js";
import { labelsOf, rowsOf } from "./preview.js";
import {
  columnTicks,
  fieldChoices,
  headerChoice,
  levelsChoice,
  multiLabelChoice,
  pairChoice,
  recordChoice,
  sheetChoice,
  typedOptions,
} from "./reading-options.js";
import { fileWarnings, hasCode, messageOf, worded } from "./wording.js";

/** @import { Preview } from "openapi" */
/** @import { Columns } from "./preview.js" */
/** @import { Fields } from "./reading-options.js" */
/** @typedef {{name: string, texts?: number, preview: Preview, form(fields?: Fields): FormData}} ChosenFile */
/** @typedef {{file: File, hints: Fields, labelColumns: string[]}} Reading */

/** @type {Partial<Preview>} */
const UNREAD = { columns: [], rows: [], text_columns: [], coded_warnings: [] };
const asksForSheet = hasCode("archive_ambiguous", "archive_unlabelled", "sheet_unknown");

/** It fires "change" whenever `chosen` does, and "take" when it is given a file or cleared. */
export class FilePicker extends EventTarget {
  /** Null while a file is being read, or cannot be. @type {ChosenFile | null} */
  chosen = null;
  /** How an uploaded file was last read, even if that failed. Null while it is being read. @type {Reading | null} */
  reading = null;
  /** @type {File | null} */
  #file = null;
  /** What the person chose. @type {Fields} */
  #hints = {};
  /** The layout of a file that the page made from typed examples. Null for an upload. @type {Fields | null} */
  #written = null;
  /** The last reply with columns, which stay on offer after a failure. */
  #shape = UNREAD;
  #reads = 0;
  #more = h("details");
  preview = h("div.stack");

  /**
   * @param {string} title
   * @param {{multi_label?: boolean}} [labelled] Given if the file has labels. Without `multi_label`, the person chooses.
   * @param {string} [classifier] The one that the file is for, whose remembered columns the preview then uses.
   */
  constructor(title, labelled, classifier) {
    super();
    this.classifier = classifier;
    this.labelled = labelled;
    this.zone = dropZone(title, (file) => this.take(file));
    /** @type {HTMLElement} */
    this.element = h("div.stack.file-picker", this.zone, this.preview);
  }

  /** Whether it holds something that `takeWritten` gave it. */
  get written() {
    return this.#written !== null;
  }

  clear() {
    this.take(null);
  }

  /** @param {File | null} file */
  take(file) {
    [this.#file, this.#hints, this.#written, this.#shape, this.#more.open] = [file, {}, null, UNREAD, false];
    fill(this.preview, file && working(`Reading ${file.name}…`));
    this.dispatchEvent(new Event("take"));
    return this.#read();
  }

  /** Takes typed examples as a file. The person's choices stay when the lines change. @param {File} file @param {Fields} defaults */
  takeWritten(file, defaults) {
    if (!this.written) this.clear();
    [this.#file, this.#written] = [file, defaults];
    return this.#read();
  }

  /** Marks the preview as out of date, so that the file cannot be sent meanwhile. */
  outdate() {
    this.#reads++;
    this.reading = null;
    this.preview.ariaBusy = this.#file ? "true" : null;
    this.#choose(null);
  }

  /** @param {ChosenFile | null} chosen */
  #choose(chosen) {
    this.chosen = chosen;
    this.dispatchEvent(new Event("change"));
  }

  async #read() {
    this.outdate();
    const [file, hints, read] = [this.#file, { ...this.#written, ...this.#hints }, this.#reads];
    if (!file) return;
    const body = form(file, { ...hints, ...(this.labelled ?? { labelled: false }), classifier: this.classifier });
    /** @type {Preview} */
    const found = await call("POST", "v1/previews", body).catch((error) => {
      if (statusOf(error) === 401)
        addEventListener("newkey", () => read === this.#reads && this.#read(), { once: true });
      return { ...this.#shape, error: messageOf(error), coded_error: error.coded };
    });
    // Redrawing while a mouse button is down would lose the click.
    while (this.preview.matches(":active")) await pause(50);
    if (read !== this.#reads) return;
    this.preview.ariaBusy = null;
    this.#shape = { ...UNREAD, columns: found.columns, sheets: found.sheets, sheet: found.sheet };
    this.#draw(file, found, hints);
    const labelColumns = found.label_columns?.length ? found.label_columns : [hints.label_column || []].flat();
    this.reading = { file, hints, labelColumns: this.written ? [] : labelColumns.map(String) };
    if (found.error) return this.#choose(null);
    // The same hints and no others, since even naming the columns can change how a file is read.
    const send = (fields = {}) => form(file, { ...hints, ...fields });
    this.#choose({ name: file.name, texts: found.texts, preview: found, form: send });
  }

  /** @param {Fields} hints */
  #change = (hints) => {
    this.#hints = { ...this.#hints, ...hints };
    this.#read();
  };

  /** @param {File} file @param {Preview} found @param {Fields} hints */
  #draw(file, found, hints) {
    const focused = this.preview.querySelector(":focus");
    const count = this.labelled
      ? `${counted(found.examples ?? 0, "example")} with ${counted(found.labels?.length ?? 0, "label")}`
      : counted(found.texts ?? 0, "text");
    const undecided = this.labelled && this.labelled.multi_label === undefined;
    const several = undecided && multiLabelChoice(found, hints, this.#change);
    const again = h("button.small", { type: "button", onclick: () => this.#read() }, "Read it again");
    fill(
      this.preview,
      h("div.row", h("h3", this.written ? "Your examples" : file.name), !found.error && h("span.badge", count)),
      this.written ? h("div.row.fields", several) : this.#table(found, hints, several),
      labelsOf(found),
      fileWarnings(found.coded_warnings).map(note),
      found.error && [failure(found.coded_error ? worded(found.coded_error) : found.error), h("div.row", again)],
    );
    const successor = focused?.name && this.preview.querySelector(`[name="${CSS.escape(focused.name)}"]`);
    if (!successor) return;
    if (focused.type === "text") successor.value = focused.value; // It may be half typed.
    successor.focus();
  }

  /** @param {Preview} found @param {Fields} hints @param {unknown} several */
  #table(found, hints, several) {
    /** @param {string[] | undefined} used @param {string} hint */
    const ticked = (used, hint) => (used?.length ? used : [hints[hint] || []].flat().map(String));
    const [given, fieldNames] = [ticked([], "field_column"), Object.keys(found.fields ?? {})];
    const records = given.length > 0 || fieldNames.length > 0;
    /** @type {Columns} */
    const columns = {
      text_column: ticked(records ? fieldNames : found.text_columns, "text_column"),
      pair_column: ticked(found.pair_column ? [found.pair_column] : [], "pair_column"),
      label_column: ticked(found.label_columns, "label_column"),
    };
    const sheets = found.sheets ?? [];
    // The fields stand for the text columns in the preview, but the server takes only one of the two.
    const change = (/** @type {Fields} */ x) =>
      this.#change(records && x.text_column ? { ...x, text_column: undefined, pair_column: undefined } : x);
    const also = {
      separator: Boolean(this.labelled) && this.labelled?.multi_label !== false,
      sheet: !sheets.length && Boolean(hints.sheet || (found.coded_error && asksForSheet(found.coded_error))),
    };
    this.#more.open ||= also.sheet;
    return [
      h(
        "div.row.fields",
        sheets.length > 1 && sheetChoice(sheets, found, hints, change),
        headerChoice(found, hints, change),
        several,
        this.labelled && levelsChoice(found, columns, change),
        !records && pairChoice(found, columns, change),
      ),
      found.columns.length > 0 && [
        !records && columnTicks("Text columns (several are joined)", "text_column", found, columns, change),
        this.labelled &&
          !this.classifier &&
          (records || found.columns.length > 2) &&
          recordChoice(columns, records, change),
        given.length > 0 && fieldChoices(found, columns, given, change),
        this.labelled && columnTicks("Label columns", "label_column", found, columns, change),
      ],
      fill(
        this.#more,
        h("summary.soft", "Separators and encoding"),
        h("div.row.fields", typedOptions(hints, change, also)),
      ),
      found.rows.length > 0 && rowsOf(found, columns),
    ];
  }
}
