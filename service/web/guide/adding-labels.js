// The requests that add a label, by its name or from a topic. None changes what a person said of a text.

import { copiesOf } from "../editing/saving.js";
import { sendFeedback, stillLogged } from "../monitor/feedback.js";
import { query } from "../shared/loading.js";
import { labelNames, requestsFor } from "./answers.js";

/** @import { Typical } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** @param {Context} context @param {string} label @param {string} [description] */
export function declaring(context, label, description) {
  return {
    send: () => context.change("POST", context.path("labels"), { label, ...(description && { description }) }),
    async takeBack() {
      await context.refresh();
      // Removing the label would also remove the examples that it has been given since.
      if (!context.classifier.labels.some((x) => x.name === label && !x.examples)) return;
      await context.change("DELETE", `${context.path("labels")}?${query({ label })}`);
    },
  };
}

/** Gives the label to those texts that have none. @param {Context} context @param {string} label @param {Typical[]} typical */
export function adopting(context, label, typical) {
  const labelling = context.classifier.multi_label ? { labels: [label] } : { label };
  const answers = typical.flatMap(({ id }) => (id ? { id, ...labelling, overwrite: false } : []));
  const stored = answers.length ? requestsFor(context, answers) : undefined;
  /** Looked up once, when the edits before it have been saved. @type {string[] | undefined} */
  let logged;
  /** Set if every text was labelled already, so that the label must be added by name. @type {ReturnType<typeof declaring> | undefined} */
  let declared;
  /** @param {object} said */
  const feedback = (said) => (logged ?? []).map((prediction) => ({ prediction, learn: true, ...said }));
  return {
    async send() {
      logged ??= await unanswered(context, typical);
      await sendFeedback(context, feedback(labelling));
      await stored?.send();
      if (!labelNames(context).includes(label)) declared = declaring(context, label);
      await declared?.send();
    },
    async takeBack() {
      await stored?.takeBack();
      await sendFeedback(context, feedback({ undo: true }));
      await declared?.takeBack();
    },
  };
}

/** The logged ones that have no feedback, and are no examples. @param {Context} context @param {Typical[]} typical */
async function unanswered(context, typical) {
  const ids = typical.flatMap((x) => x.prediction ?? []);
  const found = [];
  for (const { id, text, text_pair, feedback } of await stillLogged(context, ids)) {
    if (text && !feedback && !(await copiesOf(context, { text, text_pair })).length) found.push(id);
  }
  return found;
}
