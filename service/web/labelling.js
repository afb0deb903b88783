// Say what a text's label is: shared by trying, the queue of suggestions, and the examples.

import { bar } from "./charts.js";
import { button, field, guarded, h, percent } from "./dom.js";

const SHOWN = 5;

export const labelsOf = (example) =>
  example.out_of_scope ? "(out of scope)" : (example.label ?? example.labels.join("; "));

/** What is typed into a label field, as the API takes it. */
export function typedLabelling(classifier, typed) {
  if (typed.trim() === "(out of scope)") return { out_of_scope: true };
  if (!classifier.multi_label) return { label: typed.trim() };
  return { labels: typed.split(";").map((name) => name.trim()).filter(Boolean) };
}

/**
 * A prediction's best scores as bars, each with a way to choose it. `save` gets the labelling.
 * Controls carry `data-key`, so that a keyboard handler can press them.
 */
export function chooser(prediction, save, { keys = false } = {}) {
  const multi = prediction.labels !== undefined;
  // Sorted here, since an object puts names like "2" first whatever their order in the reply.
  const ranked = Object.entries(prediction.scores).sort((a, b) => b[1] - a[1]);
  const best = ranked.slice(0, Math.max(SHOWN, prediction.labels?.length ?? 0));
  const hint = (key) => keys && [" ", h("kbd", key)];
  const controls = best.map(([name], index) => {
    const attributes = { "data-key": index + 1, "aria-label": `It is ${name}` };
    return multi
      ? h("input", { type: "checkbox", checked: prediction.labels.includes(name), ...attributes })
      : button(".small", ["This one", hint(index + 1)], () => save({ label: name }), attributes);
  });
  const other = h("input", { list: "labels", required: !multi, "data-key": "l" });
  const onsubmit = guarded(() => {
    const ticked = best.filter((_, index) => controls[index].checked).map(([name]) => name);
    const typed = other.value.trim();
    return save(multi ? { labels: typed ? [...ticked, typed] : ticked } : { label: typed });
  });
  return [
    h("div.scores", best.map(([name, score], index) => [
      h("span", name),
      bar(score),
      h("span.number", percent(score)),
      multi ? h("label", controls[index], hint(index + 1)) : controls[index],
    ])),
    h(
      "form.row.fields",
      { onsubmit },
      field(h("span", "Another label, old or new", hint("L")), other),
      h(multi ? "button.primary" : "button", { "data-key": multi && "enter" }, multi ? ["Save labels", hint("Enter")] : "Save"),
      button("", ["Out of scope", hint("O")], () => save({ out_of_scope: true }), { "data-key": "o" }),
    ),
  ];
}
