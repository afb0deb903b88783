// Rounds of the texts most worth labelling, drawn from a file or from pasted lines.

import { call } from "../api.js";
import { counted } from "../dom.js";
import { textKey } from "./saving.js";

/** @import { Suggestion } from "openapi" */
/** @import { ChosenFile } from "../shared/file-picker.js" */
/** @import { Context } from "../shared/types.js" */

/**
 * @typedef {object} Source
 * @property {string} about
 * @property {number} parts
 * @property {(part: number, count: number) => object} body
 * @property {number} turn How many parts have been looked at.
 * @property {Set<string>} skipped
 */

const ROUND = 10;
const MOST_SUGGESTIONS = 200;
const LOOKED_AT = 1000;

/** @param {ChosenFile} file @returns {Source} */
export function fromFile(file) {
  const { name, texts = 0 } = file;
  const sample = texts > LOOKED_AT ? `a sample of ${LOOKED_AT.toLocaleString("en")} of ` : "";
  const about = `From ${sample}the ${counted(texts, "text")} in ${name}.`;
  return { about, parts: 1, body: (_, count) => file.form({ count: `${count}` }), turn: 0, skipped: new Set() };
}

/** Many lines are split into parts, and each round draws from the next part. @param {string} pasted @returns {Source} */
export function fromLines(pasted) {
  const lines = pasted.split("\n").filter((line) => line.trim());
  if (!lines.length) throw new Error("Paste some texts first, one a line.");
  const parts = Math.ceil(lines.length / LOOKED_AT);
  const turns = parts > 1 ? ` Each round looks at the next of ${parts} parts, so none is left out.` : "";
  return {
    about: `From ${counted(lines.length, "pasted line")}.${turns}`,
    parts,
    body: (part, count) => ({ inputs: lines.filter((_, index) => index % parts === part), count }),
    turn: 0,
    skipped: new Set(),
  };
}

/** It is empty only if no part has a text left. @param {Context} context @param {Source} source */
export async function nextRound(context, source) {
  const count = Math.min(ROUND + source.skipped.size, MOST_SUGGESTIONS);
  for (let tried = 0; tried < source.parts; tried++) {
    /** @type {{suggestions: Suggestion[]}} */
    const reply = await call("POST", context.path("suggestions"), source.body(source.turn % source.parts, count));
    source.turn++;
    const fresh = reply.suggestions.filter((text) => !source.skipped.has(textKey(text)));
    if (fresh.length) return fresh.slice(0, ROUND);
  }
  return [];
}
