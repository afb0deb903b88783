// What a person says of stored texts, as edits.

import { isAnothers, problemOf } from "../api.js";
import { announce } from "../dom.js";
import { edits } from "../shared/edits.js";
import { messageOf } from "../shared/wording.js";

/** @import { Context, Labelling } from "../shared/types.js" */
/** @import { Edit } from "../shared/edits.js" */

/** @typedef {Labelling & {id: string, skip?: boolean, undo?: boolean, overwrite?: boolean}} Answer */

/** @param {Context} context @param {Answer[]} answers @param {Pick<Edit, "title" | "show" | "hide">} view */
export function answer(context, answers, view) {
  edits.make({ ...view, ...requestsFor(context, answers) });
}

/** The server keeps each text's history, so an undo only names the texts. @param {Context} context @param {Answer[]} answers */
export function requestsFor(context, answers) {
  /** The texts that have been erased, or that another person has answered. @type {Set<unknown>} */
  const lost = new Set();

  /** A repeat would enter the history twice, so every retry bears the same key. @param {Answer[]} given */
  function step(given) {
    const once = { "Idempotency-Key": crypto.getRandomValues(new BigUint64Array(2)).join("") };
    const left = () => given.filter(({ id }) => !lost.has(id));
    /** @returns {Promise<unknown>} */
    const attempt = () =>
      context.change("POST", context.path("texts", "labels"), { texts: left() }, once).catch((error) => {
        // One such text has the whole request refused, so the next attempt leaves it out.
        const id = problemOf(error)?.params.id;
        if (!left().some((x) => x.id === id) || left().length === 1) throw error;
        lost.add(id);
        if (isAnothers(error)) announce(`One was left out. ${messageOf(error)}`);
        return attempt();
      });
    return attempt;
  }

  return { send: step(answers), takeBack: step(answers.map(({ id }) => ({ id, undo: true }))) };
}

/** @param {Context} context */
export const labelNames = (context) => context.classifier.labels.map((label) => label.name);

/** Keeps a view up to date with saved edits and finished builds. @param {Context} context @param {() => void} draw */
export function onChange(context, draw) {
  context.addEventListener("settled", draw);
  edits.addEventListener("saved", draw, { signal: context.signal });
}
