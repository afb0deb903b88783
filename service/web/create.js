// From a file or typed examples, by way of a preview, to a classifier.

import { call, form } from "./api.js";
import { button, card, counted, dropZone, failure, field, fill, guarded, h, note, table, working } from "./dom.js";

const LABELS_SHOWN = 40;
const TYPED_HINTS = {
  sheet: "Sheet",
  header_row: "Row of column names",
  delimiter: "Delimiter",
  quote: "Quote character",
  label_separator: "Between labels",
  encoding: "Encoding",
};

export async function createView() {
  const models = (await call("GET", "v1/models")).items.map((model) => model.name);
  const preview = h("div.stack");
  const take = (file) => showPreview(preview, file, models);
  const typed = h("textarea", { rows: 4, placeholder: "billing: I was charged twice\nbug: The app closes at start" });

  async function takeSample() {
    await take(new File([await (await fetch("static/sample.csv")).blob()], "shop-questions.csv"));
  }
  async function takeTyped() {
    const rows = typed.value.split("\n").map((line, index) => {
      const [, label, text] = line.match(/^([^:]+):(.+)$/) ?? [];
      if (!text && line.trim()) throw new Error(`Line ${index + 1} needs a label, a colon, and then a text.`);
      return text ? JSON.stringify({ text, label }) : "";
    });
    if (!rows.some(Boolean)) throw new Error("Type some examples first, for at least two labels.");
    await take(new File([rows.join("\n")], "my-classifier.jsonl"));
  }

  return [
    h("h1", "Make a classifier from a handful of examples"),
    h("p.soft", "About eight texts for each label is a good start. Nothing is stored until you choose Create."),
    card(null, h("div.row.spread", h("p.grow", h("strong", "No examples yet? "), "Bring texts that have no labels, and it helps you to find and confirm some."), h("a.button.primary", { href: "#/start" }, "Start from unlabelled texts"))),
    h(
      "div.columns",
      card("From a file", dropZone("Drop a file of texts and labels", take), h("div.row", button("", "Load a sample", takeSample))),
      card("Or type them", h("label", "One a line, as label: text", typed), h("div.row", button("", "Use these", takeTyped))),
    ),
    preview,
  ];
}

async function showPreview(place, file, models) {
  const hints = {};
  const suggested = file.name.replace(/\..*/, "").replace(/[^A-Za-z0-9_-]+/g, "-").replace(/^[-_]+|-+$/g, "");
  const name = h("input", {
    value: suggested.slice(0, 64),
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}",
    title: "Letters, digits, dots, dashes and underscores, with no spaces",
  });
  const model = h("select", models.map((x) => h("option", x)));

  const shares = h("select", h("option", { value: "" }, "All equally common"), h("option", { value: "examples" }, "As in this file"));
  const clean = h("input", { type: "checkbox" });

  const onsubmit = guarded(async () => {
    const body = form(file, { ...hints, name: name.value, label_shares: shares.value, clean: clean.checked || null, model: model.value === "default" ? null : model.value });
    await call("POST", "v1/classifiers?wait=0", body);
    location.hash = `#/c/${name.value}`;
  });

  function choice(title, hint, options, chosen) {
    const onchange = guarded(async ({ target }) => {
      hints[hint] = hint === "text_column" && target.value ? JSON.parse(target.value) : target.value;
      if (hint === "header") hints.text_column = hints.label_column = null;
      await read();
      place.querySelector(`[name=${hint}]`).focus();
    });
    const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
    return field(title, h("select", { name: hint, onchange }, items));
  }

  const typedHints = Object.entries(TYPED_HINTS).map(([hint, title]) => {
    const onchange = guarded(({ target }) => {
      hints[hint] = target.value;
      // Any other hint can change the columns' names.
      Object.assign(hints, hint === "label_separator" ? { multi_label: null } : { text_column: null, label_column: null });
      return read();
    });
    return field(title, h("input", { placeholder: "worked out", onchange }));
  });
  const advanced = h("details", h("summary.soft", "Sheet, header row, separators and encoding"), h("div.row", typedHints));

  const ticks = h("div.row");
  advanced.append(h("p.soft", "Labels may be spread over several columns, each with a label or a tick."), ticks);

  function tickColumns(columns, chosen) {
    const onchange = guarded(async ({ target }) => {
      hints.label_column = [...ticks.querySelectorAll(":checked")].map((box) => box.value);
      await read();
      [...ticks.querySelectorAll("input")].find((box) => box.value === target.value)?.focus();
    });
    fill(ticks, columns.map((x) => h("label", h("input", { type: "checkbox", value: x, checked: chosen.includes(x), onchange }), x)));
  }

  async function read() {
    const found = await call("POST", "v1/previews", form(file, hints)).catch((error) => {
      if (error.status !== 422) throw error;
      return { error: error.message, columns: [], rows: [], labels: [], warnings: [], text_columns: [], label_columns: [] };
    });
    const texts = found.text_columns.length ? found.text_columns : (hints.text_column ?? []);
    const textChoices = [...(texts.length > 1 ? [texts] : []), ...found.columns.map((x) => [x])];
    const labels = found.label_columns.length ? found.label_columns : [hints.label_column ?? []].flat();
    const unchosen = ["", "Choose…"];
    const more = found.labels.length - LABELS_SHOWN;
    const error = found.error ?? (found.labels.length < 2 && "A classifier needs at least two labels. Add examples of another.");
    const choices = h(
      "div.row.fields",
      choice("Text column", "text_column", [unchosen, ...textChoices.map((x) => [JSON.stringify(x), x.join(" + ")])], JSON.stringify(texts)),
      choice("Label column", "label_column", [labels.length > 1 ? ["", labels.join(" + ")] : unchosen, ...found.columns.map((x) => [x, x])], labels.length > 1 ? "" : labels[0]),
      choice("First row", "header", [["", "Work it out"], ["true", "Column names"], ["false", "An example"]], hints.header),
      choice("Labels a text", "multi_label", [["false", "One"], ["true", "Several"]], hints.multi_label ?? String(found.multi_label)),
    );
    const summary = [
      h("p", `${counted(found.examples ?? 0, "example")} with ${counted(found.labels.length, "label")}`),
      h("div.row", found.labels.slice(0, LABELS_SHOWN).map((x) => h("span.badge", `${x.name} · ${x.examples}`)), more > 0 && `and ${more} more`),
      h("div.row", h("label", clean, "These are messages: leave out markup, quoted replies and signatures")),
      h("form.row.fields", { onsubmit }, field("Name", name), !found.multi_label && field("Labels in your traffic", shares), models.length > 1 && field("Model", model), h("button.primary", "Create")),
    ];
    tickColumns(found.columns.filter((x) => !texts.includes(x)), labels);
    const rows = found.rows.length > 0 && table(found.columns, found.rows);
    fill(place, card(file.name, choices, advanced, rows, found.warnings.map(note), error ? failure(error) : summary));
  }

  fill(place, card(file.name, working("Reading…")));
  await read().catch((error) => fill(place, card(file.name, failure(error.message))));
  place.scrollIntoView({ block: "nearest" });
}
