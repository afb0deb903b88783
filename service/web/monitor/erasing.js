// Erase logged predictions, once the person has been told how many.

import { call } from "../api.js";
import { counted } from "../dom.js";
import { edits } from "../shared/edits.js";
import { query } from "../shared/loading.js";

/** @import { Context } from "../shared/types.js" */

/** @param {Context} context @param {Record<string, unknown>} filters @returns {Promise<number>} */
const erase = async (context, filters) =>
  (await call("DELETE", `${context.path("predictions")}?${query(filters)}`)).erased;

/** @param {Context} context @param {Record<string, unknown>} filters */
export const countLogged = (context, filters) => erase(context, { ...filters, dry_run: true });

/** @param {Context} context @param {Record<string, unknown>} filters @param {() => unknown} erased */
export async function eraseLogged(context, filters, erased) {
  await edits.saved();
  const count = counted(await countLogged(context, filters), "logged prediction");
  const stay = "Examples and stored texts that were made from them stay.";
  if (!confirm(`Erase ${count}, with their feedback and figures, for good? ${stay}`)) return;
  edits.tell(`${counted(await erase(context, filters), "prediction")} erased`);
  await erased();
}
