// Turn the log on and off, choose what it keeps, and erase it.

import { announce, button, card, counted, field, fill, guarded, h } from "../dom.js";
import { countLogged, eraseLogged } from "./erasing.js";

/** @import { Logged } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const DAY_MS = 86_400_000;

/** @param {Context} context @param {() => void} changed */
export function settingCard(context, changed) {
  // The server does not say how a log that is off was set, so the browser remembers it.
  const memory = `log ${context.classifier.id}`;
  const known = context.classifier.log ?? JSON.parse(localStorage.getItem(memory) ?? "null");
  let guessed = !known;
  const now = known ?? { share: 1, texts: true, keep_days: 30 };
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
    guessed = false;
    announce(log ? "The log’s settings are saved." : "The log is off. What it holds expires as before.");
    draw();
    submit.focus();
    changed();
  }

  /** Whether the person agrees to lose the predictions that are older. @param {number} keep */
  async function mayExpire(keep) {
    if (erase.hidden || keep >= (context.classifier.log?.keep_days ?? Infinity)) return true;
    const count = await countLogged(context, { until: new Date(Date.now() - keep * DAY_MS).toISOString() });
    return !count || confirm(`Erase ${counted(count, "prediction")} older than ${counted(keep, "day")} for good?`);
  }

  /** @param {Logged} [newest] Left out if the log is empty. */
  function follow(newest) {
    erase.hidden = !newest;
    if (!guessed || !newest) return;
    // It was turned off elsewhere, and the defaults may keep more than was meant.
    guessed = false;
    [share.value, texts.checked] = ["", newest.text !== null];
  }

  const onsubmit = guarded(async () => {
    const log = { share: share.valueAsNumber / 100, texts: texts.checked, keep_days: days.valueAsNumber };
    if (await mayExpire(log.keep_days)) await save(log);
  });
  const erase = button(".danger", "Erase the log", () => eraseLogged(context, { all: true }, changed));
  const stop = button("", "Turn the log off", () => save(null));

  function draw() {
    const { log } = context.classifier;
    if (log) localStorage.setItem(memory, JSON.stringify(log));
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
  return { element, follow };
}
