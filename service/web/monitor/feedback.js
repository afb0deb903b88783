// What a person says of logged predictions, as edits.

import { call, isAnothers, statusOf } from "../api.js";
import { h } from "../dom.js";
import { labelNames } from "../guide/answers.js";
import { edits } from "../shared/edits.js";
import { keyHint, shortcut } from "../shared/keys.js";
import { describeLabelling, labelPicker, namesIn } from "../shared/label-picker.js";
import { may } from "../shared/role.js";
import { withParents } from "../shared/tree.js";

/** @import { GivenFeedback, Logged } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */

/** The classifiers that learn from answers, until the page is closed. @type {Set<string>} */
const learning = new Set();

/**
 * @param {Context} context
 * @param {(Labelling & {prediction: string, learn: boolean, undo?: boolean, overwrite?: boolean})[]} feedback
 * @returns {Promise<void>}
 */
export async function sendFeedback(context, feedback) {
  if (!feedback.length) return;
  try {
    await call("POST", `${context.path("feedback")}?wait=0`, { feedback });
  } catch (error) {
    if (isAnothers(error) || !may("write")) throw error;
    // The server answers 409 for a recently erased prediction, as for one that is not logged yet.
    if (statusOf(error) !== 404 && statusOf(error) !== 409) throw error;
    const found = await stillLogged(
      context,
      feedback.map((x) => x.prediction),
    );
    const left = feedback.filter((x) => found.some(({ id }) => id === x.prediction));
    if (!left.length) throw Object.assign(new Error("Its prediction was erased, or has expired."), { status: 404 });
    if (left.length === feedback.length) throw error;
    return sendFeedback(context, left);
  }
  // The feedback is saved, so a failure here must not say otherwise.
  if (feedback.some((x) => x.learn)) await context.refresh().catch(() => {});
}

/** @param {Context} context @param {string[]} ids @returns {Promise<Logged[]>} */
export async function stillLogged(context, ids) {
  if (!ids.length) return [];
  const which = new URLSearchParams(ids.map((id) => ["id", id]));
  return (await call("GET", `${context.path("predictions")}?${which}`)).items;
}

/** @param {Context} context */
export function learnSwitch(context) {
  const { id } = context.classifier;
  const onchange = () => learning.delete(id) || learning.add(id);
  const box = h("input", { type: "checkbox", checked: learning.has(id), onchange });
  return h("label", box, "Learn from my answers");
}

/**
 * @param {Context} context
 * @param {Logged} entry Its feedback follows the edit, also when that is undone.
 * @param {Labelling} labelling
 * @param {{show(): void, hide(): void}} view
 */
export function giveFeedback(context, entry, labelling, view) {
  const { id: prediction, feedback: before } = entry;
  // An example that was made from an earlier answer must not keep that answer.
  const learn = learns(context, entry) || Boolean(before?.learned);
  const said = { labels: namesIn(labelling), out_of_scope: Boolean(labelling.out_of_scope), learned: learn };
  const now = /** @type {GivenFeedback} */ (said); // Only the server knows whether it was right, or drawn at random.
  const overwrite = before?.author ? { overwrite: true } : {}; // The person has seen that answer.
  const withdrawal = { prediction, undo: true, learn };
  const earlier = before?.out_of_scope ? { out_of_scope: true } : { labels: before?.labels };
  const restoring = before ? [withdrawal, { prediction, ...earlier, learn: before.learned }] : [withdrawal];
  /** @param {GivenFeedback | null} feedback @param {() => void} draw */
  const showing = (feedback, draw) => () => {
    entry.feedback = feedback;
    draw();
  };
  edits.make({
    title: `${describeLabelling(labelling)}${learn ? ", as an example" : ""}`,
    send: () => sendFeedback(context, [{ prediction, ...labelling, learn, ...overwrite }]),
    takeBack: () => sendFeedback(context, restoring),
    show: showing(now, view.show),
    hide: showing(before, view.hide),
  });
}

/**
 * @param {Context} context
 * @param {Logged} entry
 * @param {{names?: string[], offered: string[], other: HTMLElement, choose(labelling: Labelling): void}} options
 */
export function feedbackPicker(context, entry, { names = labelNames(context), offered, other, choose }) {
  const multi = context.classifier.multi_label;
  const onclick = () => choose({ out_of_scope: true });
  return labelPicker({
    names,
    multi,
    // An older version may have given a label that has been renamed since.
    offered: offered.filter((name) => withParents(names).includes(name)),
    others: multi ? [h("button", { onclick, ...shortcut("X") }, "Out of scope", keyHint("X")), other] : [other],
    cannotAdd: () =>
      learns(context, entry)
        ? ""
        : "No label matches. A new one needs a text to learn from, and “Learn from my answers”.",
    choose,
  });
}

/** @param {Context} context @param {Logged} entry */
const learns = (context, entry) => learning.has(context.classifier.id) && Boolean(entry.text?.trim());
