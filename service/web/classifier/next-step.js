// What a classifier opens on: how it stands, and the one step that would help most.

import { call } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { earliest } from "../monitor/trends.js";
import { query } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { gist, hasCode, worded } from "../shared/wording.js";
import { figure } from "../understand/figures.js";

/** @import { ClassifierReply, Report, StatisticsReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */
/** @typedef {{why: string, title: string, view: string}} Step */
/** @typedef {{classifier: ClassifierReply, report: Report, traffic: StatisticsReply | null}} Facts */

/** Under this estimate, more examples are proposed before use. */
const GOOD_ENOUGH = 0.8;
const isTooFew = hasCode("untested_with_single_examples", "labels_untested", "labels_few_examples");

/** The report's own headline. @param {Report} report */
const estimateOf = (report) => report.plain_accuracy ?? report.accuracy;
/** @param {ClassifierReply} classifier */
const examplesOf = ({ labels }) => labels.reduce((sum, x) => sum + x.examples, 0);

/** @param {Report} report */
function state(report) {
  const estimate = estimateOf(report);
  if (!estimate) return h("strong", "It answers, but has not been tested.");
  const [value, low, high] = [estimate.value, estimate.low, estimate.high].map(figure);
  return [
    h("strong", `Its estimated ${report.multi_label ? "F1" : "accuracy"} is ${value}`),
    h("span.soft", ` (probably ${low} to ${high})`),
  ];
}

/** @param {Facts} facts @returns {Step | undefined} */
function heed({ traffic }) {
  const [alert] = traffic?.alerts ?? [];
  return alert && { why: alert.message, title: "See the alert", view: "monitor/overview" };
}

/** @param {Facts} facts @returns {Step | undefined} */
function mend({ report: { coded_advice: advice } }) {
  // Among very few examples, a right one often looks mislabelled.
  const isFlaw = advice.some(isTooFew)
    ? hasCode("examples_conflict")
    : hasCode("examples_conflict", "examples_suspect");
  const flaw = may("write") ? advice.find(isFlaw) : undefined;
  return flaw && { why: gist(worded(flaw)), title: "Check the examples", view: "understand/flaws" };
}

/** @param {Facts} facts @returns {Step | undefined} */
function review({ classifier, traffic }) {
  const open = (traffic?.versions ?? []).reduce((n, x) => n + x.predictions - x.feedback - (x.abstained.empty ?? 0), 0);
  if (open <= 0 || !classifier.log?.texts || !may("label")) return;
  const why = `${counted(open, "logged prediction")} ${open === 1 ? "has" : "have"} not been reviewed.`;
  return { why, title: "Review some", view: "monitor/review" };
}

/** @param {Facts} facts @returns {Step | undefined} */
function teach({ classifier, report }) {
  const [estimate, few, examples] = [estimateOf(report), report.coded_advice.find(isTooFew), examplesOf(classifier)];
  if (estimate && estimate.value >= GOOD_ENOUGH && !few) return;
  const lack = few ? gist(worded(few)) : `More examples would ${estimate ? "make it better" : "show how good it is"}.`;
  const why = examples ? lack : "It goes by its labels’ names alone.";
  // Confirmed texts are examples too, so with more texts than examples some are still open.
  if (classifier.texts > examples)
    return may("label") ? { why, title: "Confirm some texts", view: "guide/confirm" } : undefined;
  if (!may("write") || (classifier.texts && estimate)) return;
  if (!examples) return { why, title: "Add texts to label", view: "guide/texts" };
  return few ? { why, title: "Add examples", view: "examples" } : { why, title: "Label more texts", view: "improve" };
}

/** @param {Facts} facts @returns {Step | undefined} */
function use({ classifier: { texts }, traffic }) {
  if (traffic?.versions.length)
    return { why: "It is in use, with no alerts.", title: "See its traffic", view: "monitor/overview" };
  if (texts)
    return { why: `It has counted ${counted(texts, "stored text")}.`, title: "See the counts", view: "guide/counts" };
  if (may("write"))
    return { why: "If that is good enough, label a file or call it from code.", title: "Use it", view: "use" };
}

/** @param {Facts} facts */
function nextStep(facts) {
  // The banner has the step for a failed build, and for a version that is not served.
  const { error, waiting } = facts.classifier;
  if (may("write") && (error || waiting)) return heed(facts);
  return heed(facts) ?? mend(facts) ?? review(facts) ?? teach(facts) ?? use(facts);
}

function withoutStep() {
  if (may("write")) return "That is the version which answers now.";
  return may("label") ? "It has no texts for you to label." : "Your key may read it, but not change it.";
}

/** It is there at once, and keeps its height while it loads, so that nothing moves under the pointer. @param {Context} context */
export function nextStepCard(context) {
  const element = h("section.next-step", { "aria-label": "Next step", "aria-busy": "true" });
  let newest = 0;

  /** @param {Facts} facts */
  function draw(facts) {
    const step = nextStep(facts);
    const href = `#/c/${facts.classifier.name}/${step?.view}`;
    const words = h("div.grow", h("p", state(facts.report)), h("p", step?.why ?? withoutStep()));
    fill(element, words, step && h("a.button.primary", { href }, step.title));
  }

  async function load() {
    const [turn, { classifier }] = [++newest, context];
    const stats = `${context.path("stats")}?${query({ since: earliest("day").toISOString() })}`;
    // The tab below works without it, and reports a server that does not answer.
    const found = await Promise.all([call("GET", context.path("report")), classifier.log && call("GET", stats)]).catch(
      () => null,
    );
    if (turn !== newest) return;
    if (found) draw({ classifier, report: found[0], traffic: found[1] });
    [element.hidden, element.ariaBusy] = [!found, null];
  }

  context.addEventListener("settled", load);
  load();
  return element;
}
