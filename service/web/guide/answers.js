// What a person says of stored texts, as edits.

import { edits } from "../shared/edits.js";

/** @import { Context, Labelling } from "../shared/types.js" */
/** @import { Edit } from "../shared/edits.js" */

/** @typedef {Labelling & {id: string, skip?: boolean, undo?: boolean}} Answer */

/** @param {Context} context @param {Answer[]} texts */
export const sendAnswers = (context, texts) => context.change("POST", context.path("texts", "labels"), { texts });

/**
 * @param {Context} context
 * @param {Answer[]} answers
 * @param {Pick<Edit, "title" | "show" | "hide">} view
 * @param {Answer[]} [before] What undo restores, if the texts had labels.
 */
export function answer(context, answers, view, before = answers.map(({ id }) => ({ id, undo: true }))) {
  edits.make({ ...view, send: () => sendAnswers(context, answers), takeBack: () => sendAnswers(context, before) });
}

/** @param {Context} context */
export const labelNames = (context) => context.classifier.labels.map((label) => label.name);

/** Keeps a view up to date with saved edits and finished builds. @param {Context} context @param {() => void} draw */
export function onChange(context, draw) {
  context.addEventListener("settled", draw);
  edits.addEventListener("saved", draw, { signal: context.signal });
}
