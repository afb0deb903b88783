// The stored texts: add a file of them, or look through them.

import { announce, button, card, counted, fill, h, note, working } from "../dom.js";
import { FilePicker } from "../shared/file-picker.js";
import { hasCode, worded } from "../shared/wording.js";
import { repeatsOffer } from "./repeats.js";
import { addressOf, onwards } from "./steps.js";
import { textBrowser } from "./text-browser.js";

/** @import { Context } from "../shared/types.js" */

/** By classifier, so that a chosen file is still there after another tab or a key prompt. @type {Map<string, FilePicker>} */
const pickers = new Map();

/** @param {Context} context */
export function textsStep(context) {
  const { id, name } = context.classifier;
  const picker = pickers.get(id) ?? new FilePicker("Drop a file of texts", undefined, name);
  pickers.set(id, picker);
  const stored = h("div.stack");
  const actions = h("div.row");
  const progress = h("div.stack");

  async function store() {
    const file = picker.chosen;
    if (!file) return;
    const { warnings: warned } = context.classifier;
    fill(progress, working(`Uploading ${file.name}…`));
    const reply = await context.change("POST", context.path("texts"), file.form()).finally(() => fill(progress));
    if (picker.chosen === file) picker.clear();
    // The offer below takes the place of the warning about repeats.
    const notes = context.classifier.coded_warnings.filter(
      (x) => !warned.includes(x.message) && !hasCode("repeated_texts_skipped")(x),
    );
    const offer = reply.repeats > 0 && repeatsOffer(context, file, reply, () => report(reply.repeats));
    report(reply.added, notes.map(worded).map(note), offer);
  }

  /** @param {number} added @param {unknown[]} notes */
  function report(added, ...notes) {
    fill(progress, notes);
    announce(`${counted(added, "new text")} stored.`);
    drawStored();
  }

  const add = button(".primary", "Store these texts", store);
  const offer = () => fill(actions, picker.chosen && add);
  const browser = textBrowser(context, drawStored);

  function drawStored() {
    const any = context.classifier.texts > 0;
    fill(stored, any && [browser.element, onwards("Next: labels", addressOf(name, "labels"))]);
    if (any) browser.restart();
  }

  picker.addEventListener("change", offer, { signal: context.signal });
  offer();
  drawStored();
  const about = "They need no labels. The classifier learns from them, suggests which to label, and counts them.";
  return [card("Add texts", h("p.soft", about), picker.element, actions, progress), stored];
}
