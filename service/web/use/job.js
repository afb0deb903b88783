// One file on its way: its upload, its progress, and then its result.

import { call, download, finished, statusOf } from "../api.js";
import { button, counted, failure, fill, h, meter, note, working } from "../dom.js";
import { fileWarnings, messageOf } from "../shared/wording.js";

/** @import { JobReply } from "openapi" */

/**
 * @param {string} filename
 * @param {() => Promise<{id: string}>} start It is called again if it fails.
 * @param {(job: string) => void} forget
 */
export function jobRow(filename, start, forget) {
  const row = h("div.stack", { role: "group", "aria-label": filename, tabindex: -1 });
  /** @type {{id: string} | undefined} */
  let job;

  async function remove() {
    if (job) {
      await call("DELETE", `v1/jobs/${job.id}`).catch((error) => {
        if (statusOf(error) !== 404) throw error;
      });
      forget(job.id);
    }
    row.remove();
  }

  /** @param {string} words @param {string} action */
  const heading = (words, action) =>
    h("div.row.spread", h("p.grow", h("strong", filename), words), button(".small", action, removeOnce));
  /** A double click must not also remove the row that moves up. @param {MouseEvent} event */
  const removeOnce = (event) => event.detail < 2 && remove();

  async function follow() {
    try {
      fill(row, working(`Uploading ${filename}…`));
      job ??= await start();
      const gauge = meter(`Labelling ${filename}`);
      fill(row, heading("", "Cancel"), gauge);
      const done = await finished(/** @type {JobReply} */ (job), gauge.show);
      const notes = fileWarnings(done.coded_warnings).map(note);
      fill(
        row,
        heading(`: ${counted(done.done, "row")} labelled.`, "Delete the result"),
        notes,
        downloads(done, filename),
      );
    } catch (error) {
      if (statusOf(error) === 401) return addEventListener("newkey", follow, { once: true });
      if (job && statusOf(error) === 404) return remove(); // It has expired.
      fill(
        row,
        heading("", "Dismiss"),
        failure(messageOf(error)),
        !job && h("div.row", button("", "Try again", follow)),
      );
    }
  }

  follow();
  return row;
}

/** A workbook goes back as a workbook, and anything else as CSV, unless the other is chosen. @param {JobReply} job @param {string} filename */
function downloads(job, filename) {
  const formats = job.keeps_workbook || /\.(xls[xm]?|ods)$/i.test(filename) ? ["xlsx", "csv"] : ["csv", "xlsx"];
  if (/\.parquet$/i.test(filename)) formats.unshift("parquet");
  const unguarded = h("input", { type: "checkbox" });
  const stem = filename.replace(/\.[^.]*$/, "");
  /** @param {string} format */
  const save = (format) =>
    download(`v1/jobs/${job.id}/result?format=${format}&guard=${!unguarded.checked}`, `${stem}-labelled.${format}`);
  const buttons = formats.map((format, index) =>
    button(index ? "" : ".primary", `Download ${{ csv: "CSV", xlsx: "Excel", parquet: "Parquet" }[format]}`, () =>
      save(format),
    ),
  );
  const guarded = job.guarded_cells && counted(job.guarded_cells, "cell");
  return [
    h("div.row", buttons),
    Boolean(guarded) && [
      h("p.soft", `The CSV file has an apostrophe in ${guarded} that a spreadsheet might run as a formula.`),
      h("label", unguarded, "Leave every cell as it was, for a program to read"),
    ],
  ];
}
