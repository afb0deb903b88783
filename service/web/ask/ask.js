// Try a question on a few texts, and make it a classifier.

import { call } from "../api.js";
import { button, card, field, fill, guarded, h, meter, note, percent, table, working } from "../dom.js";
import { freeName, NameField, takenNames } from "../shared/names.js";
import { repeatedCard } from "./repeated.js";

/** @import { Answer } from "openapi" */

const MOST_TEXTS = 20;
const KINDS = { noul: "Yes or no", choice: "One of several options", score: "A level on a scale" };
/** @type {Record<string, string>} */
const CRITERIA = {
  choice: "Options, one a line. After a colon, you may say what one means.",
  score: "Levels, one a line, from low to high",
};
/** @type {Record<string, string>} */
const DOUBTS = {
  unreadable: "Cannot be read: the reader knows English, and needs options in words",
  out_of_scope: "Unlike the examples",
  low_confidence: "Unsure",
};

/** @param {HTMLTextAreaElement} area */
const linesOf = (area) =>
  area.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export async function askView() {
  const words = h("input", { required: true, placeholder: "Is the customer angry?" });
  const kinds = Object.entries(KINDS).map(([value, title]) => h("option", { value }, title));
  const kind = h("select", { onchange: showCriteria }, kinds);
  const [criteria, texts] = [h("textarea", { rows: 4 }), h("textarea", { rows: 4, required: true })];
  const [criteriaPlace, results] = [h("div"), h("div.stack", { "aria-live": "polite" })];

  function showCriteria() {
    const title = CRITERIA[kind.value];
    fill(criteriaPlace, title && field(title, criteria));
  }

  function question() {
    const [type, instructions, lines] = [kind.value, words.value.trim(), linesOf(criteria)];
    if (type === "noul") return { type, instructions };
    if (lines.length < 2) throw new Error(`Give at least two ${type === "score" ? "levels" : "options"}.`);
    if (type === "score") return { type, instructions, criteria: lines };
    const options = lines.map((line) => line.split(/:\s+(.*)/)).map(([name, meaning]) => [name, meaning ?? null]);
    return { type, instructions, criteria: Object.fromEntries(options) };
  }

  async function ask() {
    const [asked, inputs] = [question(), linesOf(texts)];
    if (inputs.length > MOST_TEXTS) throw new Error(`Try at most ${MOST_TEXTS} texts here.`);
    fill(results, working("Reading…"));
    const gauge = meter("Downloading the reader");
    try {
      const { answers } = await call("POST", "v1/ask?wait=1", { question: asked, inputs, log: false }, (download) => {
        gauge.show({ download });
        fill(results, gauge);
      });
      fill(results, answerTable(inputs, answers), await nextStep(asked, answers[0]?.classifier));
    } catch (error) {
      fill(results);
      throw error;
    }
  }

  const form = h(
    "form.stack",
    { onsubmit: guarded(ask) },
    h("div.row", field("Question", words), field("Answer with", kind)),
    criteriaPlace,
    field("Texts, one a line", texts),
    h("div.row", h("button.primary", "Ask")),
  );
  const about = h("p.soft", "It needs no examples, and nothing that you try here is stored.");
  return [h("h1", "Ask a question"), card(null, about, form, results), await repeatedCard()];
}

/** @param {string[]} texts @param {Answer[]} answers */
function answerTable(texts, answers) {
  const rows = answers.map(({ answer, probabilities, score, abstain }, row) => [
    texts[row],
    abstain === "unreadable" ? "–" : [h("strong", answer), score != null && ` (level ${score.toFixed(1)})`],
    [abstain !== "unreadable" && percent(probabilities[answer]), abstain && h("p.soft", DOUBTS[abstain] ?? abstain)],
  ]);
  return table(["Text", "Answer", "Probability"], rows);
}

/** @param {{instructions: string}} question @param {string | null | undefined} classifier */
async function nextStep(question, classifier) {
  if (classifier) return note(["This question belongs to ", h("a", { href: `#/c/${classifier}` }, classifier), "."]);
  const name = new NameField("Classifier’s name");
  name.suggest(freeName(question.instructions.toLowerCase(), await takenNames()));
  async function learn() {
    const made = await call("POST", "v1/classifiers?wait=0", { name: name.read(), question });
    location.hash = `#/c/${made.name}`;
  }
  return [
    h("p.soft", "As a classifier, it learns from your texts and corrections, and then answers far faster."),
    h("div.row", name.element, button("", "Make it a classifier", learn)),
    name.savedAs,
  ];
}
