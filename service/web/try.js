// Type a text, see the answer and why, and correct it.

import { call } from "./api.js";
import { announce, card, fill, guarded, h, note, percent } from "./dom.js";
import { chooser, labelsOf } from "./labelling.js";

const REASONS = {
  out_of_scope: "No answer: this text is unlike the examples. If it does belong here, give it a label below.",
  low_confidence: "No answer: the best label is below the confidence threshold.",
  empty: "No answer: the text is empty.",
};

export function tryTab(context) {
  const input = h("textarea", { rows: 2, required: true, placeholder: "Type or paste a text, then press Enter" });
  const result = h("div.stack");
  let asked;

  async function classify(text) {
    const reply = await call("POST", context.path("predict"), { inputs: text, explain: true });
    const [prediction] = reply.predictions;
    asked = text;

    async function correct(labelling) {
      const stored = prediction.similar?.find((example) => example.text === text && !example.text_pair);
      await context.change("POST", context.path("examples"), { examples: [{ id: stored?.id, text, ...labelling }] });
      announce("Saved as an example.");
    }
    const verdict = prediction.labels ? prediction.labels.join("; ") || "No label" : prediction.label;
    const answer = card(
      prediction.abstain ? "Abstained" : verdict,
      prediction.abstain && note(REASONS[prediction.abstain]),
      prediction.truncated && note("The text is long, and only its start was read."),
      h("p.soft", `Version ${reply.version}; ${percent(prediction.in_scope)} in scope. If it is wrong, choose what is right.`),
      chooser(prediction, correct),
    );
    const nearest = (prediction.similar ?? []).map((x) => h("div", h("p.text", x.text), h("span.badge", labelsOf(x))));
    fill(result, h("div.columns", answer, card("Nearest examples", h("div.items", nearest), !nearest.length && h("p.soft", "It has none yet, and goes by its labels’ names."))));
  }

  const form = h("form.stack", { onsubmit: guarded(() => classify(input.value)) });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  context.addEventListener("settled", guarded(() => asked && classify(asked)));
  return [card(null, fill(form, h("label", "Text", input), h("div.row", h("button.primary", "Classify")))), result];
}
