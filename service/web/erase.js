// Erase one person, once the caller has seen what that would take.

import { call, finished } from "./api.js";
import { button, card, counted, field, fill, guarded, h, meter, note, table, working } from "./dom.js";
import { worded } from "./shared/wording.js";

/** @import { ErasurePreview, JobReply, NewErasure } from "openapi" */

/** @type {Record<string, string>} */
const PLACES = {
  examples: "example",
  texts: "stored text",
  predictions: "logged prediction",
  test_rows: "test row",
  files: "labelled file",
  topics: "topic list",
  questions: "repeated question",
  teacher_answers: "teacher’s answer",
  versions: "version",
  other: "other trace",
};

/** @param {ErasurePreview | JobReply} found */
const amounts = ({ erased }) =>
  Object.entries(erased ?? {})
    .flatMap(([kind, count]) => (count ? counted(count, PLACES[kind]) : []))
    .join(", ");

/** @param {ErasurePreview | JobReply} found */
function summary(found) {
  const { retired, coded_warnings } = found;
  const versions = Object.entries(retired ?? {}).map(([name, numbers]) => `${name} (${numbers.join(", ")})`);
  return [
    h("p", `${amounts(found) || "Nothing was found"}.`),
    versions.length > 0 && h("p.soft", `Versions: ${versions.join(", ")}. A rebuild replaces any that serves.`),
    coded_warnings.map((warning) => note(worded(warning))),
  ];
}

export function eraseView() {
  const result = h("div", { "aria-live": "polite" });
  const search = h("input", { autocomplete: "off", spellcheck: "false", maxlength: 1000 });
  const ids = h("textarea", { rows: 2, autocomplete: "off", spellcheck: "false" });
  const unchecked = h("input", { type: "checkbox" });
  // What is erased must be what was shown, so any change takes the offer back.
  const form = h(
    "form.card",
    { onsubmit: guarded(look), oninput: () => fill(result) },
    h("div", field("A name, an address or a number", search)),
    h("div", field("Or their ids, one a line", ids)),
    h(
      "div.row.spread",
      h("label.check", unchecked, "Also delete versions that learned from texts which were removed earlier"),
      h("button.primary", "Find"),
    ),
  );

  /** @returns {NewErasure} */
  const asked = () => ({
    search: search.value.trim() || null,
    ids: ids.value
      .split("\n")
      .map((/** @type {string} */ id) => id.trim())
      .filter(Boolean),
    retire_unchecked: unchecked.checked,
  });

  async function look() {
    const body = asked();
    if (!body.search && !body.ids?.length) throw new Error("Give a phrase, or some ids.");
    fill(result, working("Searching…"));
    /** @type {ErasurePreview} */
    const found = await call("POST", "v1/erasures", { ...body, dry_run: true }).finally(() => fill(result));
    if (JSON.stringify(body) !== JSON.stringify(asked())) return;
    const rows = found.matches.map((x) => [x.classifier, PLACES[x.kind], x.text]);
    const erasing =
      Object.values(found.erased).some(Boolean) &&
      h(
        "div.row",
        button(".danger", "Erase for good", () => erase(body, found)),
      );
    fill(
      result,
      card(
        erasing ? "This would be erased" : "Nothing to erase",
        summary(found),
        rows.length > 0 && table(["Classifier", "Place", "Text"], rows),
        erasing,
      ),
    );
  }

  /** @param {NewErasure} body @param {ErasurePreview} found */
  async function erase(body, found) {
    if (!confirm(`Erase ${amounts(found)} for good? It cannot be undone.`)) return;
    // The same card stays, and no typing clears it, so that a failure is shown in it.
    const [shown, progress] = [result.firstChild, meter("Erasing")];
    form.inert = true;
    try {
      const started = await call("POST", "v1/erasures?wait=0", body);
      form.reset();
      fill(shown, h("h2", "Erasing"), progress);
      fill(shown, h("h2", "Erased"), summary(await finished(started, progress.show)));
    } finally {
      progress.remove();
      form.inert = false;
    }
  }

  return [
    h("h1", "Erase a person"),
    h(
      "p.soft",
      "From the examples, texts, logs, test sets and files of all your classifiers. You see what it finds first.",
    ),
    form,
    result,
  ];
}
