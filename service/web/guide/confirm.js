// Rounds of suggested texts, worked by keyboard, beside the estimate that they raise.

import { call } from "../api.js";
import { button, card, failure, field, fill, h, working } from "../dom.js";
import { edits } from "../shared/edits.js";
import { brieflyInert, keyHint, present, shortcut } from "../shared/keys.js";
import { namesIn } from "../shared/label-picker.js";
import { messageOf } from "../shared/wording.js";
import { answer, labelNames, onChange } from "./answers.js";
import { estimateCard } from "./estimate.js";
import { offeredFor, oneText, severalTexts } from "./questions.js";
import { addressOf, stillReading } from "./steps.js";

/** @import { Context } from "../shared/types.js" */
/** @import { Answer } from "./answers.js" */
/** @import { Asked } from "./questions.js" */

const ROUND = 10;
const AT_ONCE = 6;

/** @param {Context} context */
export function confirmStep(context) {
  const place = h("div.stack.queue");
  const wanted = h("select", { onchange: () => nextRound(false) });
  /** In the order of their number keys, so a new label goes last. */
  const names = new Set(labelNames(context));
  /** What is still to be answered; the first is on screen. @type {Asked[][]} */
  let questions = [];
  let size = 0;
  /** Rises with each card that is shown, so that a late reply does not replace a newer card. */
  let turn = 0;

  /** @param {HTMLElement} element */
  function show(element) {
    turn++;
    present(place, element);
  }

  /** @param {Answer[]} answers @param {string} title */
  function settle(answers, title) {
    const [asked] = questions;
    const without = (/** @type {{id: string}[]} */ texts, from = asked) =>
      from.filter((x) => !texts.some(({ id }) => id === x.id));
    const others = () => questions.map((question) => without(asked, question)).filter((x) => x.length);
    const askFirst = (/** @type {Asked[][]} */ first) => {
      questions = [...first, ...others()];
      ask();
    };
    for (const name of answers.flatMap(namesIn)) names.add(name);
    // Texts that were unticked are asked about one by one.
    const rest = without(answers).map((x) => [{ ...x, reason: "rejected" }]);
    const view = { title, show: () => askFirst(rest), hide: () => askFirst([asked]) };
    const nothing = async () => {};
    if (answers.length) answer(context, answers, view);
    else edits.make({ ...view, title: "Unticked all", send: nothing, takeBack: nothing });
  }

  function ask() {
    if (context.signal.aborted) return;
    const [asked] = questions;
    // After the edit that ended the round has joined the queue.
    if (!asked) return queueMicrotask(() => nextRound(true));
    const left = questions.flat().length;
    size = Math.max(size, left);
    const setting = { names: [...names], multi: context.classifier.multi_label, done: size - left, size, settle };
    show(brieflyInert(asked.length > 1 ? severalTexts(asked, setting) : oneText(asked[0], setting)));
  }

  /** Waits for the build. Each edit restarts it, so it would never finish for a fast labeller. */
  function built() {
    return new Promise((resolve) => {
      const skip = h("button", { onclick: resolve, ...shortcut("Enter") }, "Go on without waiting", keyHint("Enter"));
      show(brieflyInert(card("Round done", working("Learning from your answers…"), h("div.row", skip))));
      context.addEventListener("settled", resolve, { once: true });
    });
  }

  /** @param {boolean} learnFirst */
  async function nextRound(learnFirst) {
    questions = [];
    show(card(null, working(edits.pending ? "Saving your answers…" : "Choosing texts…")));
    let myTurn = turn;
    const stale = () => myTurn !== turn || context.signal.aborted;
    await edits.saved();
    if (stale()) return;
    if (learnFirst && context.classifier.status === "adapting") {
      const waiting = built();
      myTurn = turn;
      await waiting;
      if (stale()) return;
    }
    const building = context.classifier.status === "adapting";
    try {
      const body = wanted.value ? { count: AT_ONCE, label: wanted.value } : { count: ROUND };
      const { suggestions } = await call("POST", context.path("suggestions"), body);
      if (!stale()) begin(suggestions);
    } catch (error) {
      if (stale()) return;
      if (Object(error).status === 409 && building) return whenRead();
      const again = button("", "Try again", () => nextRound(false));
      show(card("No texts could be chosen", failure(messageOf(error)), h("div.row", again)));
    }
  }

  function whenRead() {
    if (context.classifier.status !== "adapting") return void nextRound(false);
    show(stillReading());
    const myTurn = turn;
    context.addEventListener("settled", () => myTurn === turn && nextRound(false), { once: true });
  }

  /** @param {Asked[]} suggestions */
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
