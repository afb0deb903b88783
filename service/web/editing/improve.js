// A queue of the texts most worth labelling, worked by keyboard.

import { button, card, counted, failure, fill, h, percent, working } from "../dom.js";
import { FilePicker } from "../shared/file-picker.js";
import { brieflyInert, keyHint, listenForKeys, present, shortcut } from "../shared/keys.js";
import { answerOf, badgesOf, pickerFor, remembered, unsavedMark, wordsOf } from "./parts.js";
import { Queue } from "./queue.js";
import { fromFile, fromLines } from "./rounds.js";
import { currentLabels } from "./saving.js";

/** @import { Suggestion } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */
/** @import { Place } from "./queue.js" */

const workOf = remembered((name) => ({
  queue: new Queue(),
  files: new FilePicker("Drop a file of texts", undefined, name),
  pasted: /** @type {HTMLTextAreaElement} */ (h("textarea", { rows: 5 })),
}));

/** @param {Context} context */
export function improveTab(context) {
  const { queue, files, pasted } = workOf(context);
  const { signal } = context;
  const [stage, source, actions] = [h("div.stack.queue"), h("div.row.spread"), h("div.row")];
  const useFile = () => files.chosen && queue.start(context, fromFile(files.chosen));
  const usePasted = () => queue.start(context, fromLines(pasted.value));
  const offerFile = () => fill(actions, files.chosen && button(".primary", "Suggest from this file", useFile));
  const about = h("p.soft", "It picks those that would teach it most. Only the ones that you label are stored.");
  const sources = h(
    "div.stack",
    card("Bring texts that have no label", about, files.element, actions),
    card("Or paste them", h("label", "One a line", pasted), h("div.row", button("", "Suggest", usePasted))),
  );

  function draw() {
    const { place } = queue;
    sources.hidden = Boolean(place);
    const leave = button(".small", "Bring other texts", () => queue.go(null));
    fill(source, place && [h("p.soft.grow", place.source.about), leave]);
    if (place) present(stage, stageOf(context, queue, place));
    else fill(stage);
  }

  queue.addEventListener("change", draw, { signal });
  files.addEventListener("change", offerFile, { signal });
  listenForKeys(signal);
  offerFile();
  draw();
  return [stage, source, sources];
}

/** @param {Context} context @param {Queue} queue @param {Place} place */
function stageOf(context, queue, place) {
  const { source, texts, index, labelled, error } = place;
  /** @param {string} title */
  const again = (title) =>
    h(
      "div.row",
      button(".primary", [title, keyHint("Enter")], () => queue.start(context, source), shortcut("Enter")),
    );
  if (error) return card("No texts could be chosen", failure(error), again("Try again"));
  if (!texts) return card(null, working("Choosing…"));
  if (!texts.length) {
    return card("Nothing is left to label", h("p.soft", "These texts are examples already, or you skipped them."));
  }
  if (index < texts.length) return brieflyInert(question(context, queue, place, texts[index]));
  const outcome = h("div.row", h("p", `You labelled ${counted(labelled, "text")}.`), unsavedMark());
  return brieflyInert(card("The round is done", outcome, again("Another round")));
}

/** @param {Context} context @param {Queue} queue @param {Place} place @param {Suggestion} text */
function question(context, queue, place, text) {
  const { prediction } = text;
  const guessed = answerOf(prediction).filter((name) => currentLabels(context).includes(name));
  const guess = guessed.map((name) => `${name} (${percent(prediction.scores?.[name])})`).join(", ");
  const verdict = h("div.row.words.verdict", h("span.soft", guess ? `Its guess: ${guess}` : "It has no guess."));
  /** @param {Labelling} labelling */
  function choose(labelling) {
    fill(verdict, h("span.soft", "Your answer:"), badgesOf(labelling));
    queue.label(context, place, text, labelling);
  }
  const skip = h("button", { onclick: () => queue.skip(place, text), ...shortcut("S") }, "Skip", keyHint("S"));
  return h(
    "section.card.question",
    h("h2", `Text ${place.index + 1} of ${place.texts?.length}`),
    h("p.text.quote", wordsOf(text)),
    verdict,
    pickerFor(context, { offered: guessed, others: [skip], choose }, prediction),
  );
}
