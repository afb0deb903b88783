// The two ways to ask: about one text, and about several that probably have the labels shown.

import { counted, fill, h } from "../dom.js";
import { keyHint, shortcut } from "../shared/keys.js";
import { describeLabelling, labelPicker } from "../shared/label-picker.js";

/** @import { Suggestion } from "openapi" */
/** @import { Words } from "../shared/types.js" */
/** @import { Answer } from "./answers.js" */

/**
 * @typedef {Omit<Suggestion, "reason"> & {id: string, reason: string}} Asked A suggestion of a stored text.
 *
 * @typedef {object} Setting
 * @property {string[]} names
 * @property {boolean} multi
 * @property {number} done
 * @property {number} size
 * @property {(answers: Answer[], title: string) => void} settle
 */

/** @type {Record<string, string>} */
const WHY = {
  random: "Drawn at random, to measure accuracy and correct the counts. No guess is shown, so that it cannot sway you.",
  likely: "Probably an example of a label that has few.",
  doubtful: "The classifier is unsure of this one, so your answer teaches it much.",
  rejected: "You unticked this one.",
};

/**
 * The labels that one key confirms. A random text has none, or the check would flatter the classifier.
 * Nor is a label offered that only an older version knows.
 * @param {Asked} suggestion @param {string[]} names
 */
export function offeredFor({ reason, suggested, prediction }, names) {
  if (reason === "random" || reason === "rejected") return [];
  const offered = new Set([suggested ?? [], prediction.labels ?? []].flat());
  return [...offered].filter((name) => names.includes(name));
}

/** @param {Words} text */
export const wordsOf = ({ text, text_pair }) => [text, text_pair && h("span.soft", `\n${text_pair}`)];

/** @param {string} title @param {number} count @param {Setting} setting @param {unknown[]} children */
function question(title, count, { done, size }, ...children) {
  const place = count > 1 ? `${done + 1} to ${done + count}` : done + 1;
  const heading = h("div.row.spread", h("h2", title), h("span.soft", `${place} of ${size} in this round`));
  const names = { "aria-label": title, "aria-describedby": "asked" };
  return h("section.card.question", names, heading, children);
}

/** @param {Asked} text @param {Setting} setting */
export function oneText(text, setting) {
  const { names, multi, settle } = setting;
  const onclick = () => settle([{ id: text.id, skip: true }], "Skipped");
  const picker = labelPicker({
    names,
    multi,
    offered: offeredFor(text, names),
    others: [h("button", { onclick, ...shortcut("S") }, "Skip", keyHint("S"))],
    choose: (labelling) => settle([{ id: text.id, ...labelling }], describeLabelling(labelling)),
  });
  const title = multi ? "Which labels does this have?" : "Which label is this?";
  const words = h("p.text.quote", { id: "asked" }, wordsOf(text));
  return question(title, 1, setting, words, picker, h("p.soft", WHY[text.reason]));
}

/** @param {Asked[]} texts @param {Setting} setting */
export function severalTexts(texts, setting) {
  const { names, multi, settle } = setting;
  /** @type {HTMLInputElement[]} */
  const boxes = texts.map((_, index) =>
    h("input", { type: "checkbox", checked: true, onchange: count, ...shortcut(`${index + 1}`) }),
  );
  const ticked = () => texts.filter((_, index) => boxes[index].checked);
  const confirm = h("button.primary", { onclick: confirmTicked, ...shortcut("Enter") });

  function count() {
    const { length } = ticked();
    fill(confirm, length ? `Confirm ${counted(length, "text")}` : "Label them one by one", keyHint("Enter"));
  }

  function confirmTicked() {
    const answers = ticked().map((text) => {
      const labels = offeredFor(text, names);
      return { id: text.id, ...(multi ? { labels } : { label: labels[0] }) };
    });
    settle(answers, `Confirmed ${counted(answers.length, "text")}`);
  }

  function skipAll() {
    const answers = texts.map(({ id }) => ({ id, skip: true }));
    settle(answers, `Skipped ${counted(texts.length, "text")}`);
  }

  const rows = texts.map((text, index) => {
    const badges = offeredFor(text, names).map((name) => h("span.badge.strong", name));
    const about = h("span.grow", h("span.row.words", badges), h("span.text", wordsOf(text)));
    return h("label", keyHint(`${index + 1}`), boxes[index], about);
  });
  count();
  return question(
    "Are these labels right?",
    texts.length,
    setting,
    h("p.soft", { id: "asked" }, "Untick any that is wrong, and you will be asked about it next."),
    h("div.items.several", rows),
    h("div.row", confirm, h("button", { onclick: skipAll, ...shortcut("S") }, "Skip all", keyHint("S"))),
  );
}
