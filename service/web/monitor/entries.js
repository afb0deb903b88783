// How a logged prediction is put into words, and where the monitoring views are.

import { h, percent } from "../dom.js";
import { wordsOf } from "../guide/questions.js";

/** @import { GivenFeedback, Logged } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** @type {Record<string, string>} */
export const ABSTENTIONS = { low_confidence: "unsure", out_of_scope: "out of scope", empty: "empty text" };

/** @param {Context} context @param {string} view */
export const addressOf = (context, view) => `#/c/${context.classifier.name}/monitor/${view}`;

/** @param {Logged} entry */
export function textOf({ text, text_pair, input_id }) {
  if (text != null) return text.trim() ? wordsOf({ text, text_pair }) : h("span.soft", "An empty text.");
  return h("span.soft", "Its text was not logged.", input_id != null && ` Your id for it is “${input_id}”.`);
}

/** @param {Pick<Logged, "label" | "labels" | "confidence" | "abstain">} prediction */
export function guessOf({ label, labels, confidence, abstain }) {
  const guess = labels ? labels.join(", ") || "no label" : `${label} · ${percent(confidence)}`;
  return abstain ? `${guess} · withheld: ${ABSTENTIONS[abstain] ?? abstain}` : guess;
}

/** @param {Pick<GivenFeedback, "labels" | "out_of_scope">} verdict */
export const truthOf = ({ labels, out_of_scope }) => (out_of_scope ? "out of scope" : labels.join(", ") || "no label");
