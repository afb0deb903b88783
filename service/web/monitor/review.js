// The review queue: one logged prediction at a time, worked by keyboard.

import { call } from "../api.js";
import { button, card, counted, failure, fill, h, moment, working } from "../dom.js";
import { labelNames } from "../guide/answers.js";
import { edits } from "../shared/edits.js";
import { brieflyInert, keyHint, present, shortcut } from "../shared/keys.js";
import { namesIn } from "../shared/label-picker.js";
import { may } from "../shared/role.js";
import { messageOf } from "../shared/wording.js";
import { addressOf, guessOf, textOf, truthOf } from "./entries.js";
import { feedbackPicker, giveFeedback, learnSwitch } from "./feedback.js";

/** @import { Logged } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */

const ROUND = 10;
const ANSWERS_SHOWN = 5;
const WHY = {
  random: "Drawn at random, to measure accuracy without bias. Its answer is hidden, so that it cannot sway you.",
  abstained: "The classifier withheld its answer to this one.",
  doubtful: "This is among the answers that the classifier was least sure of.",
};

/** @param {Context} context */
export function reviewView(context) {
  const place = h("div.stack.queue");
  const history = h("div.stack");
  /** In the order of their number keys, so a new label goes last. */
  const names = new Set(labelNames(context));
  /** The first is on screen. @type {Logged[]} */
  let queue = [];
  /** The newest first. @type {Logged[]} */
  let answered = [];
  /** @type {Set<string>} */
  const skipped = new Set();
  /** Rises with each card that is shown, so that a late reply does not replace a newer card. */
  let turn = 0;

  /** @param {HTMLElement} element */
  function show(element) {
    turn++;
    present(place, element);
  }

  /** @param {Logged} entry */
  function askAgain(entry) {
    queue = [entry, ...queue.filter((x) => x.id !== entry.id)];
    skipped.delete(entry.id);
    ask();
  }

  /** @param {Logged} entry */
  function moveOn(entry) {
    queue = queue.filter((x) => x.id !== entry.id);
    if (entry.feedback) answered = [entry, ...answered.filter((x) => x.id !== entry.id)];
    ask();
  }

  /** @param {Logged} entry */
  function question(entry) {
    const view = { show: () => moveOn(entry), hide: () => askAgain(entry) };
    const random = entry.reason === "random";
    /** @param {Labelling} labelling */
    function choose(labelling) {
      for (const name of namesIn(labelling)) names.add(name);
      giveFeedback(context, entry, labelling, view);
    }
    function skip() {
      skipped.add(entry.id);
      edits.make({ title: "Skipped", send: async () => {}, takeBack: async () => {}, ...view });
    }
    const guess = random || entry.abstain === "out_of_scope" ? [] : (entry.labels ?? [String(entry.label)]);
    const other = h("button", { onclick: skip, ...shortcut("S") }, "Skip", keyHint("S"));
    const title = context.classifier.multi_label ? "Which labels does this have?" : "Which label is this?";
    return h(
      "section.card.question",
      { "aria-label": title, "aria-describedby": "asked" },
      h("div.row.spread", h("h2", title), h("span.soft", `${moment(entry.created_at)} · version ${entry.version}`)),
      h("p.text.quote", { id: "asked" }, textOf(entry)),
      h("div.row.words", h("span.badge", random ? "drawn at random" : guessOf(entry))),
      feedbackPicker(context, entry, { names: [...names], offered: entry.feedback?.labels ?? guess, other, choose }),
      h("p.soft", WHY[entry.reason ?? "doubtful"]),
    );
  }

  function ask() {
    if (context.signal.aborted) return;
    drawHistory();
    if (queue.length) show(brieflyInert(question(queue[0])));
    else queueMicrotask(nextRound); // After the edit that ended the round has joined the queue.
  }

  async function nextRound() {
    show(card(null, working(edits.pending ? "Saving your answers…" : "Choosing predictions…")));
    const mine = turn;
    const overtaken = () => mine !== turn || context.signal.aborted;
    await edits.saved();
    if (overtaken()) return;
    try {
      const { items } = await call("POST", context.path("review"), { count: ROUND, exclude: [...skipped] });
      if (overtaken()) return;
      queue = items;
      if (items.length) ask();
      else show(brieflyInert(nothingLeft()));
    } catch (error) {
      const again = h("div.row", button("", "Try again", nextRound));
      if (!overtaken()) show(card("No predictions could be chosen", failure(messageOf(error)), again));
    }
  }

  function nothingLeft() {
    const on = context.classifier.log;
    const again = () => {
      skipped.clear();
      return nextRound();
    };
    return card(
      "Nothing is waiting for review",
      h(
        "p.soft",
        on
          ? "New predictions join the queue as they are logged."
          : "The log is off, so no new predictions join the queue.",
      ),
      h(
        "div.row",
        button("", skipped.size ? `Go back to the ${skipped.size} skipped` : "Look again", again),
        h(
          "a.button",
          { href: addressOf(context, "overview") },
          on || !may("write") ? "See the figures" : "Set up the log",
        ),
      ),
    );
  }

  function drawHistory() {
    const rows = answered.flatMap((entry) => {
      if (!entry.feedback) return [];
      const about = h("div", h("p.clamped", textOf(entry)), h("span.badge.strong", truthOf(entry.feedback)));
      const names = { "aria-label": `Change: ${(entry.text ?? entry.id).slice(0, 60)}` };
      return h("li", about, h("button.small", { onclick: () => askAgain(entry), ...names }, "Change"));
    });
    const total = rows.length ? `${counted(rows.length, "prediction")} reviewed.` : "None yet.";
    fill(history, h("p.soft", total), rows.length > 0 && h("ul.plain.items.answered", rows.slice(0, ANSWERS_SHOWN)));
  }

  ask();
  const about =
    "Each answer then becomes an example too, which builds a new version. Otherwise it only measures accuracy.";
  return h(
    "div.confirming",
    h("div.stack", place, h("div", learnSwitch(context), h("p.soft", about))),
    card("Your answers", history),
  );
}
