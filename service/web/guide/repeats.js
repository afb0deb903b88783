// The rows of a file that were left out for being stored already, and the way to store them anyway.

import { button, counted, h } from "../dom.js";
import { allItems } from "../shared/loading.js";

/** @import { ChosenFile } from "../shared/file-picker.js" */
/** @import { Context } from "../shared/types.js" */

/** This many ids fit in a URL that proxies accept. */
const IDS_AT_ONCE = 250;

/**
 * @param {Context} context
 * @param {ChosenFile} file
 * @param {{added: number, repeats: number, texts: number}} reply To its upload.
 * @param {() => void} stored
 */
export function repeatsOffer(context, file, { added, repeats, texts }, stored) {
  const path = context.path("texts");
  /** The file's rows that have yet to be erased. @type {string[] | undefined} */
  let ids;

  /** The list is oldest first, so they are its last. */
  async function addedIds() {
    const all = await allItems(path, { wait: "0" });
    if (all.length !== texts) throw new Error("The stored texts have changed since, so nothing was stored.");
    return all.slice(texts - added).map(({ id }) => id);
  }

  /** The server can only take the whole file, so the rows that it took before are erased first. */
  async function storeAnyway() {
    ids ??= added ? await addedIds() : [];
    while (ids.length) {
      const some = new URLSearchParams(ids.slice(0, IDS_AT_ONCE).map((id) => ["id", id]));
      await context.change("DELETE", `${path}?${some}`);
      ids = ids.slice(IDS_AT_ONCE);
    }
    await context.change("POST", `${path}?keep_repeats=true`, file.form());
    stored();
  }

  const words = `Left out for being stored already: ${counted(repeats, "row")} of ${file.name}.`;
  return h("div.note.row.spread", h("p.grow.wide", words), button(".small", "Store them anyway", storeAnyway));
}
