// Rounds of suggested texts, worked by keyboard, beside the estimate that they raise.

import { call } from "../api.js";
import { button, card, failure, field, fill, h, working } from "../dom.js";
import { edits } from "../shared/edits.js";
import { keyHint, readFirst, shortcut } from "../shared/keys.js";
import { namesIn } from "../shared/label-picker.js";
import { messageOf } from "../shared/wording.js";
import { answer, labelNames, onChange } from "./answers.js";
import { estimateCard } from "./estimate.js";
import { offeredFor, oneText, severalTexts } from "./questions.js";
import { addressOf, stillReading } from "./steps.js";

/** @import { Context, Suggestion } from "../shared/types.js" */
/** @import { Answer } from "./answers.js" */

const ROUND = 10;
const AT_ONCE = 6;
const EDITS_BAR_PX = 80;

/** @param {Context} context */
export function confirmStep(context) {
  const place = h("div.stack.queue");
  const wanted = h("select");
  /** In the order of their number keys, so a new label goes last. */
  const names = new Set(labelNames(context));
  /** What is still to be answered; the first is on screen. @type {Suggestion[][]} */
  let questions = [];
  let size = 0;
  /** Counts what has been shown, so that a late reply does not replace something newer. */
  let turn = 0;

  /** @param {HTMLElement} element */
  function show(element) {
    turn++;
    fill(place, element);
    element.tabIndex = -1;
    element.focus({ preventScroll: true });
    const { top, bottom } = element.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight - EDITS_BAR_PX) element.scrollIntoView();
  }

  /** @param {Answer[]} answers @param {string} title */
  function settle(answers, title) {
    const [asked] = questions;
    const without = (/** @type {{id: string}[]} */ texts, from = asked) =>
      from.filter((x) => !texts.some(({ id }) => id === x.id));
    const others = () => questions.map((question) => without(asked, question)).filter((x) => x.length);
    const present = (/** @type {Suggestion[][]} */ first) => {
      questions = [...first, ...others()];
      ask();
    };
    for (const name of answers.flatMap(namesIn)) names.add(name);
    // Texts that were unticked are asked about one by one.
    const rest = without(answers).map((x) => [{ ...x, reason: "rejected" }]);
    if (answers.length) answer(context, answers, { title, show: () => present(rest), hide: () => present([asked]) });
    else present(rest);
  }

  function ask() {
    if (context.signal.aborted) return;
    const [asked] = questions;
    // After the edit that ended the round has joined the queue.
    if (!asked) return queueMicrotask(() => nextRound(true));
    const left = questions.flat().length;
    size = Math.max(size, left);
    const setting = { names: [...names], multi: context.classifier.multi_label, done: size - left, size, settle };
    show(readFirst(asked.length > 1 ? severalTexts(asked, setting) : oneText(asked[0], setting)));
  }

  /** Each edit restarts the build, so without this pause a quick hand would never see it end. */
  function built() {
    return new Promise((resolve) => {
      const skip = h("button", { onclick: resolve, ...shortcut("Enter") }, "Go on without waiting", keyHint("Enter"));
      show(readFirst(card("Round done", working("Learning from your answers…"), h("div.row", skip))));
      context.addEventListener("settled", resolve, { once: true });
    });
  }

  /** @param {boolean} learnFirst */
  async function nextRound(learnFirst) {
    questions = [];
    show(card(null, working(edits.pending ? "Saving your answers…" : "Choosing texts…")));
    let mine = turn;
    const overtaken = () => mine !== turn || context.signal.aborted;
    await edits.saved();
    if (overtaken()) return;
    if (learnFirst && context.classifier.status === "adapting") {
      const waiting = built();
      mine = turn;
      await waiting;
      if (overtaken()) return;
    }
    const building = context.classifier.status === "adapting";
    try {
      const body = wanted.value ? { count: AT_ONCE, label: wanted.value } : { count: ROUND };
      const { suggestions } = await call("POST", context.path("suggestions"), body);
      if (!overtaken()) begin(suggestions);
    } catch (error) {
      if (overtaken()) return;
      if (Object(error).status === 409 && building) return whenRead();
      const again = button("", "Try again", () => nextRound(false));
      show(card("No texts could be chosen", failure(messageOf(error)), h("div.row", again)));
    }
  }

  function whenRead() {
    if (context.classifier.status !== "adapting") return void nextRound(false);
    show(stillReading());
    const mine = turn;
    context.addEventListener("settled", () => mine === turn && nextRound(false), { once: true });
  }

  /** @param {Suggestion[]} suggestions */
  function begin(suggestions) {
    if (!suggestions.length) {
      return show(card("Nothing is left to confirm", h("p.soft", "Every stored text is labelled or skipped.")));
    }
    const likely = suggestions.filter((x) => x.reason === "likely" && offeredFor(x, [...names]).length);
    const together = likely.slice(0, AT_ONCE);
    const alone = suggestions.filter((x) => !together.includes(x)).map((x) => [x]);
    questions = together.length ? [together, ...alone] : alone;
    size = suggestions.length;
    ask();
  }

  function offerLabels() {
    const { value } = wanted;
    const options = labelNames(context).map((x) => h("option", { value: x, selected: x === value }, `More of “${x}”`));
    if (options.length + 1 !== wanted.length) fill(wanted, h("option", { value: "" }, "What teaches it most"), options);
  }

  offerLabels();
  onChange(context, offerLabels);
  nextRound(false);
  const again = button("", "New round", () => void nextRound(false));
  const next = h("a.button", { href: addressOf(context.classifier.name, "counts") }, "Next: see the counts");
  const controls = h("div.row.onwards.compact", field("Look for", wanted), again, next);
  return h("div.confirming", h("div.stack", place, controls), estimateCard(context));
}
