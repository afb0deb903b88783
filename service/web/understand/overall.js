// The report's headline, and its advice.

import { call } from "../api.js";
import { intervalBar } from "../charts.js";
import { button, card, counted, fill, h } from "../dom.js";
import { follow } from "../shared/loading.js";
import { plainly } from "../shared/wording.js";
import { figure, level } from "./figures.js";

/** @import { Context } from "../shared/types.js" */
/** @import { Report } from "./types.js" */

/** Where the advice names a command or a value, the page has a control. @type {[RegExp, string][]} */
const CONTROLS = [
  [/: run `handful rebuild.*\}\./, ", and is offered under Versions."],
  [/Set label_shares to "examples"/, "Below, set the label shares to “As among the examples”"],
  [/ and the threshold for target_precision/, ""],
  [/, and the report gives the plain accuracy under them/, ""],
  [
    /Label (?:some )?suggested texts, or evaluate on a test set/,
    "Label texts under Improve, or store a test set under Versions",
  ],
];

/** @param {Report} report @param {HTMLElement} measure */
export function overallCard(report, measure) {
  const { accuracy, checked_accuracy: checked, threshold } = report;
  const estimate = report.plain_accuracy ?? accuracy;
  if (!estimate || !accuracy) return null;
  const range = `probably ${figure(estimate.low)} to ${figure(estimate.high)}, from ${counted(report.tested, "example")}`;
  const shared = report.label_shares !== "even" && report.plain_accuracy;
  return card(
    report.multi_label ? "Estimated F1" : "Estimated accuracy",
    h("div.row", h("span.large", figure(estimate.value)), h("span.soft", range)),
    intervalBar(estimate),
    threshold !== null &&
      h("p", `Missed labels and wrong ones both lower it. It is measured at a threshold of ${level(threshold)}.`),
    shared &&
      h(
        "p",
        `That is under the label shares. The balanced accuracy, in which every label counts alike, is ${figure(accuracy.value)}.`,
      ),
    checked && h("p", `Among the texts that were checked at random, it is ${figure(checked.value)}.`),
    h("p.soft", report.how),
    report.basis !== "cross_validation" && measure,
  );
}

/** The cross-validation's control. It is kept outside the card, which each new report redraws. @param {Context} context @param {() => unknown} done */
export function measuring(context, done) {
  const [progress, actions] = [h("div.stack"), h("div.row")];
  let stopped = false;

  async function start() {
    const job = await call("POST", context.path("report"));
    const stop = () => {
      stopped = true;
      return call("DELETE", `v1/jobs/${job.id}`);
    };
    fill(actions, button(".small", "Stop measuring", stop));
    return job;
  }

  const offer = button(".small", "Measure it the slow way", async () => {
    stopped = false;
    try {
      await follow(progress, "Making it again five times", start, context.signal);
      await done();
    } catch (error) {
      if (!stopped) throw error;
    } finally {
      fill(actions, offer);
    }
  });
  return h("div.stack", progress, fill(actions, offer));
}

/** @param {Report} report */
export function adviceCard({ advice }) {
  const worded = advice.map((text) => CONTROLS.reduce((words, pair) => words.replace(...pair), text));
  const items = worded.map((text) => h("li", plainly(text)));
  return card("What to do next", items.length ? h("ul.advice", items) : h("p.soft", "Nothing stands out."));
}
