// How good a classifier is, what to mend, and the settings that follow from that.

import { call } from "./api.js";
import { button, failure, fill, h } from "./dom.js";
import { onChange } from "./guide/answers.js";
import { edits } from "./shared/edits.js";
import { listenForKeys } from "./shared/keys.js";
import { offeredModels } from "./shared/model-field.js";
import { may } from "./shared/role.js";
import { hasCode, messageOf } from "./shared/wording.js";
import { flawsCard } from "./understand/flaws.js";
import { isByLabel, labelThresholdsCard } from "./understand/label-thresholds.js";
import { confusionsCard, labelsCard } from "./understand/labels.js";
import { adviceCard, measuring, overallCard } from "./understand/overall.js";
import { scaleCard } from "./understand/scale.js";
import { learningCard, messagesCard, scopeCard, sharesCard } from "./understand/settings.js";
import { thresholdCard } from "./understand/threshold.js";

/** @import { Report } from "openapi" */
/** @import { Context } from "./shared/types.js" */

/** An element that is redrawn only when its data changes, so that a build resets no unsaved control. */
function part() {
  const element = h("div.part");
  let drawn = "";
  /** @param {unknown} facts @param {() => unknown} draw */
  function show(facts, draw) {
    if (drawn === JSON.stringify([facts])) return;
    drawn = JSON.stringify([facts]);
    const controls = () => [...element.querySelectorAll("input, select, button")];
    const focused = controls().indexOf(document.activeElement);
    fill(element, draw());
    controls()[focused]?.focus({ preventScroll: true });
  }
  return Object.assign(element, { show });
}

/** Whether a setting that few need is in use, or has been advised. @param {Context} context */
function wantsMore({ classifier: x }) {
  const advised = x.coded_warnings.some(hasCode("looks_like_mail", "examples_truncated"));
  return Boolean(
    advised || x.ordered || x.offered_scale || x.clean || [x.min_confidence, x.target_precision].some(isByLabel),
  );
}

/** @param {Context} context @param {string} [place] */
export async function understandTab(context, place) {
  const [overall, advice, labels, confusions, threshold, scope, shares, messages, learning] = Array.from(
    { length: 9 },
    part,
  );
  const [eachLabel, scale] = [part(), part()];
  const [problem, flaws, measure] = [h("div.stack"), flawsCard(context), measuring(context, reload)];
  const byLabel = h("div.columns", labels, confusions);
  const [first, models] = await Promise.all([call("GET", context.path("report")), offeredModels()]);
  let newest = 0;

  /** @param {Report} report */
  function draw(report) {
    const { classifier } = context;
    const tested = report.accuracy !== null;
    overall.show(report, () => tested && overallCard(report, may("write") && measure));
    advice.show(report.advice, () => adviceCard(report));
    byLabel.hidden = !tested;
    labels.show(report.labels, () => labelsCard(report));
    confusions.show([report.labels, report.confusions], () => confusionsCard(report));
    if (!may("write")) return;
    flaws.show(report);
    const thresholds = [report.thresholds, classifier.min_confidence, classifier.target_precision];
    threshold.show(thresholds, () => tested && thresholdCard(context, report));
    const eachFacts = [thresholds.slice(1), classifier.label_precision, classifier.labels.map((x) => x.name)];
    eachLabel.show(eachFacts, () => labelThresholdsCard(context));
    scope.show(classifier.min_in_scope, () => scopeCard(context));
    const shareFacts = [classifier.label_shares, report.shares_evidence, classifier.labels.map((x) => x.name)];
    shares.show(shareFacts, () => sharesCard(context, report));
    scale.show([classifier.ordered, classifier.labels.map((x) => x.name)], () => scaleCard(context));
    messages.show(classifier.clean, () => messagesCard(context));
    const methods = models.find(({ name }) => name === classifier.model)?.methods ?? [classifier.method];
    learning.show([classifier.long_text, classifier.method, methods], () => learningCard(context, methods));
  }

  async function reload() {
    const turn = ++newest;
    await edits.saved();
    try {
      const report = turn === newest && (await call("GET", context.path("report")));
      if (turn !== newest) return;
      fill(problem);
      draw(report);
    } catch (error) {
      const warning = failure(`These figures may be out of date. ${messageOf(error)}`);
      if (turn === newest) fill(problem, warning, h("div.row", button(".small", "Load them again", reload)));
    }
  }

  draw(first);
  listenForKeys(context.signal);
  onChange(context, reload);
  if (!may("write")) return [problem, h("div.columns", overall, advice), byLabel];
  if (place === "flaws") flaws.element.classList.add("wanted");
  return [
    problem,
    h("div.columns", overall, advice),
    byLabel,
    flaws.element,
    h("div.columns", threshold, h("div.stack.parts", scope, shares)),
    h(
      "details.more-settings",
      { open: wantsMore(context) },
      h("summary", "More settings: a threshold for each label, a scale, mail, long texts and the method"),
      h("div.columns", eachLabel, h("div.stack.parts", scale, messages, learning)),
    ),
  ];
}
