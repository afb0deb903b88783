// The report's headline, and its advice.

import { call } from "../api.js";
import { intervalBar } from "../charts.js";
import { button, card, counted, fill, h } from "../dom.js";
import { follow } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { worded } from "../shared/wording.js";
import { figure, level } from "./figures.js";

/** @import { Report } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** @param {Report} report @param {HTMLElement | false} measure */
export function overallCard(report, measure) {
  const { accuracy, checked_accuracy: checked, threshold, mean_distance: distance } = report;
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
    distance &&
      h(
        "p",
        `The score is ${distance.value.toFixed(2)} levels from the truth on average, probably ${distance.low.toFixed(2)} to ${distance.high.toFixed(2)}.`,
      ),
    checked && h("p", `Among the texts that were checked at random, it is ${figure(checked.value)}.`),
    report.regime && h("p.soft", report.regime.summary),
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
export function adviceCard({ coded_advice: advice }) {
  const items = advice.map((x) => h("li", worded(x)));
  const title = may("write") ? "What to do next" : "Advice for whoever edits it";
  return card(title, items.length ? h("ul.advice", items) : h("p.soft", "Nothing stands out."));
}
