// A classifier's stored texts, and the steps from them to counts.

import { card, fill, h } from "../dom.js";
import { listenForKeys } from "../shared/keys.js";
import { may } from "../shared/role.js";
import { confirmStep } from "./confirm.js";
import { countsStep } from "./counts.js";
import { downloadStep } from "./download.js";
import { labelsStep } from "./labels.js";
import { addressOf, ownSteps, stepper, stillReading } from "./steps.js";
import { textsStep } from "./texts.js";

/** @import { Context } from "../shared/types.js" */

const STEPS = {
  texts: textsStep,
  labels: labelsStep,
  confirm: confirmStep,
  counts: countsStep,
  download: downloadStep,
};

/** @param {Context} context @param {string} [wanted] */
export function guideTab(context, wanted = "") {
  const { name, texts } = context.classifier;
  const step = ownSteps().find((x) => x === wanted) ?? ownSteps()[0];
  const needsAnswers = step !== "texts" && step !== "labels";
  const body = h("div.stack");

  function open() {
    if (needsAnswers && !texts) {
      const add = h("a.button.primary", { href: addressOf(name, "texts") }, "Add texts");
      fill(
        body,
        card(
          "No texts are stored yet",
          h("p.soft", "This step works on stored texts."),
          may("write") && h("div.row", add),
        ),
      );
    } else if (needsAnswers && !context.classifier.version) {
      fill(body, stillReading());
      context.addEventListener("settled", open, { once: true });
    } else {
      fill(body, STEPS[step](context));
    }
  }

  listenForKeys(context.signal);
  open();
  return [stepper(step, (other) => addressOf(name, other)), body];
}
