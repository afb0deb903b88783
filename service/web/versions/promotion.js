// When a new version begins to answer.

import { call } from "../api.js";
import { card, h } from "../dom.js";
import { edits } from "../shared/edits.js";

/** @import { ClassifierReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const POLICIES = {
  always: ["At once", "Every change goes live as soon as it is built."],
  unless_worse: [
    "Unless it is clearly worse",
    "It is scored on the test set first, and held back if it does clearly worse.",
  ],
  manual: ["When I promote it", "It is built and scored, and then waits for you."],
};

/** @param {Context} context */
export function promotionCard(context) {
  /** @type {string} */
  let current = context.classifier.promote;
  let tested = true;
  const warning = h("p.note", "There is no test set, so every new version is held back. Store one above.");

  /** @param {string} policy */
  function show(policy) {
    current = policy;
    for (const radio of choices.querySelectorAll("input")) radio.checked = radio.value === policy;
    warning.hidden = tested || policy !== "unless_worse";
  }

  /** @param {string} policy @param {string} title */
  function choose(policy, title) {
    const before = current;
    const save = (/** @type {object} */ change) => context.change("PATCH", context.path(), change);
    /** What answered until then. @type {ClassifierReply | undefined} */
    let earlier;
    async function send() {
      earlier ??= await call("GET", context.path());
      await save({ promote: policy });
    }
    async function takeBack() {
      if (policy !== "always" || !earlier) return save({ promote: before });
      // "At once" released the newest version, and the other policies start from the one that answers.
      await save({ promote: before, version: earlier.version });
      if (!earlier.pinned) await save({ version: "latest" });
    }
    edits.make({
      title: `Chose “${title}”`,
      send,
      takeBack,
      show: () => show(policy),
      hide: () => show(before),
    });
  }

  const options = Object.entries(POLICIES).map(([value, [title, about]]) => {
    const radio = h("input", { type: "radio", name: "promote", value, onchange: () => choose(value, title) });
    return h("label.choice", radio, h("span", title, h("span.soft", about)));
  });
  const choices = h("div.policies", { role: "radiogroup", "aria-label": "When a new version answers" }, options);

  /** @param {number} count */
  function useTestSet(count) {
    tested = count > 0;
    show(current);
  }

  show(current);
  return { element: card("When a new version answers", choices, warning), useTestSet };
}
