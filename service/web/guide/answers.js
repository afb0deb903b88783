// What a person says of stored texts, as edits.

import { statusOf } from "../api.js";
import { edits } from "../shared/edits.js";
import { isSameLabelling } from "../shared/label-picker.js";
import { allItems } from "../shared/loading.js";

/** @import { Context, Labelling } from "../shared/types.js" */
/** @import { Edit } from "../shared/edits.js" */

/** @typedef {Labelling & {id: string, skip?: boolean, undo?: boolean, overwrite?: boolean}} Answer */
/** @typedef {{id: string, labelling: Labelling | null, skipped: boolean}} State */

/** @param {Context} context @param {Answer[]} answers @param {Pick<Edit, "title" | "show" | "hide">} view */
export function answer(context, answers, view) {
  edits.make({ ...view, ...requestsFor(context, answers) });
}

/** The server keeps each text's history, so an undo only names the texts. @param {Context} context @param {Answer[]} answers */
export function requestsFor(context, answers) {
  /**
   * A repeat would enter the history twice, so a retry first checks whether the request arrived.
   * @param {Answer[]} texts @param {boolean} answered Whether the answers hold after it.
   */
  function step(texts, answered) {
    let [tried, done] = [false, false];
    async function attempt() {
      const states = tried ? await lookUp(context, answers) : [];
      const left = states.length ? texts.filter(({ id }) => states.some((x) => x.id === id)) : texts;
      done ||= states.length > 0 && states.every((state) => holds(answers, state)) === answered;
      tried = true;
      if (done) return context.refresh();
      await context.change("POST", context.path("texts", "labels"), { texts: left });
      done = true;
    }
    // One erased text has the whole request refused, and the second attempt leaves it out.
    return () => attempt().catch((error) => (statusOf(error) === 404 ? attempt() : Promise.reject(error)));
  }
  const undoing = answers.map(({ id }) => ({ id, undo: true }));
  return { send: step(answers, true), takeBack: step(undoing, false) };
}

/** Those that are still stored. @param {Context} context @param {Answer[]} answers @returns {Promise<State[]>} */
async function lookUp(context, answers) {
  const found = [];
  for (const { id } of answers) {
    const matching = await allItems(context.path("texts"), { search: id, wait: "0" });
    found.push(...matching.filter((text) => text.id === id));
  }
  return found;
}

/** @param {Answer[]} answers @param {State} state */
function holds(answers, { id, labelling, skipped }) {
  const given = answers.find((x) => x.id === id);
  if (!given || given.skip) return skipped;
  return labelling !== null && (given.overwrite === false || isSameLabelling(given, labelling));
}

/** @param {Context} context */
export const labelNames = (context) => context.classifier.labels.map((label) => label.name);

/** Keeps a view up to date with saved edits and finished builds. @param {Context} context @param {() => void} draw */
export function onChange(context, draw) {
  context.addEventListener("settled", draw);
  edits.addEventListener("saved", draw, { signal: context.signal });
}
