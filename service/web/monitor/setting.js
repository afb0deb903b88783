// Turn the log on and off, choose what it keeps, and erase it.

import { call } from "../api.js";
import { announce, button, card, counted, field, fill, guarded, h } from "../dom.js";

/** @import { Context } from "../shared/types.js" */

/** @param {Context} context @param {() => void} changed */
export function settingCard(context, changed) {
  const now = context.classifier.log ?? { share: 1, texts: true, keep_days: 30 };
  const percentage = (/** @type {number} */ part) => Number((100 * part).toPrecision(10));
  const number = { type: "number", required: true, step: "any", min: 0.001 };
  const share = h("input", { ...number, max: 100, value: percentage(now.share) });
  const days = h("input", { ...number, max: 3650, value: now.keep_days });
  const texts = h("input", { type: "checkbox", checked: now.texts });
  const state = h("p", { role: "status" });
  const submit = h("button.primary");

  /** @param {object | null} log */
  async function save(log) {
    await context.change("PATCH", context.path(), { log });
    announce(log ? "The log’s settings are saved." : "The log is off. What it holds expires as before.");
    draw();
    submit.focus();
    changed();
  }

  async function eraseAll() {
    if (
      !confirm(
        "Erase every logged prediction, with its feedback and figures, for good? Examples and stored texts that were made from them stay.",
      )
    )
      return;
    const { erased } = await call("DELETE", `${context.path("predictions")}?all=true`);
    announce(`${counted(erased, "prediction")} erased.`);
    changed();
  }

  const onsubmit = guarded(async () => {
    // A log that is off does not say how long it keeps what it still holds.
    const before = context.classifier.log?.keep_days ?? (erase.hidden ? 0 : Infinity);
    const keep = days.valueAsNumber;
    if (keep < before && !confirm(`Predictions older than ${counted(keep, "day")} will be erased for good. Go on?`))
      return;
    await save({ share: share.valueAsNumber / 100, texts: texts.checked, keep_days: keep });
  });
  const erase = button(".danger", "Erase the log", eraseAll);
  const stop = button("", "Turn the log off", () => save(null));

  function draw() {
    const { log } = context.classifier;
    const kept = log && `${log.texts ? "with" : "without"} their texts, for ${counted(log.keep_days, "day")}`;
    fill(state, log ? `It keeps ${percentage(log.share)}% of predictions, ${kept}.` : "The log is off.");
    fill(submit, log ? "Save" : "Turn the log on");
    stop.hidden = !log;
  }

  draw();
  const element = card(
    "What is logged",
    state,
    h(
      "form.stack",
      { onsubmit },
      h("div.row.fields.compact", field("Share of predictions (%)", share), field("Days to keep them", days)),
      h(
        "div",
        h("label", texts, "Keep the texts"),
        h("p.soft", "Without them you get the charts and alerts, but nothing to read or learn from."),
      ),
      h("div.row.spread", h("div.row", submit, stop), erase),
    ),
  );
  return { element, erase };
}
