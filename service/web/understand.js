// The report, as pictures.

import { call, finished } from "./api.js";
import { bar, confusionMatrix, intervalBar, thresholdChart } from "./charts.js";
import { announce, button, card, counted, field, fill, guarded, h, meter, percent, table } from "./dom.js";
import { labelsOf } from "./labelling.js";

const FLAWS_SHOWN = 20;

export async function understandTab(context) {
  const place = h("div.stack");
  async function draw() {
    const report = await call("GET", context.path("report"));
    const advice = card("What to do next", h("ul", report.advice.map((text) => h("li", text))), !report.advice.length && h("p.soft", "Nothing stands out."));
    if (!report.accuracy) return fill(place, advice, shares(context), messages(context));
    fill(
      place,
      h("div.columns", overall(context, report, draw), advice),
      h("div.columns", byLabel(report), card("What is taken for what", h("p.soft", "Rows are the true label; columns, the answer."), confusionMatrix(report))),
      h("div.columns", threshold(context, report), flaws(context, report)),
      shares(context), messages(context),
    );
  }
  await draw();
  context.addEventListener("settled", guarded(draw));
  return place;
}

function overall(context, report, draw) {
  const shared = report.label_shares !== "even" && report.plain_accuracy;
  const estimate = shared || report.accuracy;
  const { value, low, high } = estimate;
  const progress = h("div.stack");
  async function measure() {
    const job = await call("POST", context.path("report"));
    const gauge = meter("Cross-validation");
    fill(progress, gauge, h("div.row", button(".small", "Stop measuring", () => call("DELETE", `v1/jobs/${job.id}`))));
    await finished(job, gauge.show).finally(() => fill(progress));
    await draw();
  }
  return card(
    report.multi_label ? "Estimated F1" : "Estimated accuracy",
    h("div.row", h("span.large", percent(value)), h("span.soft", `probably ${percent(low)} to ${percent(high)}, from ${counted(report.tested, "example")}`)),
    intervalBar(estimate),
    shared && h("p", `That is under your label shares. With every label counting alike it is ${percent(report.accuracy.value)}.`),
    h("p.soft", report.how),
    report.basis !== "cross_validation" && h("div.row", button(".small", "Measure it the slow way", measure)),
    progress,
  );
}

function shares(context) {
  const { labels, label_shares: current, multi_label } = context.classifier;
  const kind = typeof current === "string" ? current : "weights";
  const kinds = { even: multi_label ? "Not set" : "All equally common", examples: "As among the examples", checked: "As among the texts checked at random", weights: "As I give them" };
  const total = labels.reduce((sum, x) => sum + (x.examples || 1), 0);
  const inputs = new Map();
  const weights = h("div.stack");
  const choice = h("select", { onchange: offer }, Object.entries(kinds).map(([value, text]) => h("option", { value, selected: value === kind }, text)));
  function offer() {
    if (choice.value !== "weights") return fill(weights);
    for (const { name, examples } of labels) {
      const value = Number((100 * (kind === "weights" ? current[name] : (examples || 1) / total)).toPrecision(4));
      inputs.set(name, h("input", { type: "number", min: 0, step: "any", required: true, value, "aria-label": `Share of ${name}` }));
    }
    fill(weights, table(["Label", "Of 100 texts"], [...inputs]));
  }
  async function save() {
    const given = Object.fromEntries([...inputs].map(([name, input]) => [name, input.valueAsNumber]));
    await context.change("PATCH", context.path(), { label_shares: choice.value === "weights" ? given : choice.value });
    announce("Shares saved.");
  }
  offer();
  return card(
    "How common each label is",
    h("p.soft", "Answers lean towards the labels that are common in your traffic. A change takes effect at once."),
    h("form.stack", { onsubmit: guarded(save) }, h("div.row", field("Label shares", choice)), weights, h("div.row", h("button.primary", "Use these shares"))),
  );
}

function messages(context) {
  const { clean } = context.classifier;
  return card(
    "Mail and other messages",
    h("p.soft", `Markup, quoted replies and signatures are ${clean ? "left out" : "read as part of each text"}. A change makes a new version.`),
    h("div.row", button("", clean ? "Read whole texts" : "Leave them out", () => context.change("PATCH", context.path(), { clean: !clean }))),
  );
}

function byLabel(report) {
  const weakest = report.labels.toSorted((a, b) => (a.f1 ?? -1) - (b.f1 ?? -1));
  const rows = weakest.map((x) => [x.name, [percent(x.f1), bar(x.f1 ?? 0)], percent(x.precision), percent(x.recall)]);
  return card("Each label, weakest first", table(["Label", "F1", "Precision", "Recall"], rows));
}

function threshold(context, report) {
  const title = "Answer less, and be right more";
  if (!report.thresholds.length) return card(title, h("p.soft", "No example was given a label. Add more."));
  const current = context.classifier.min_confidence;
  let chosen;
  async function save(min_confidence) {
    await context.change("PATCH", context.path(), { min_confidence, target_precision: null });
    announce("Threshold saved.");
  }
  return card(
    title,
    h("p.soft", `Drag to choose how sure it must be. The line is the share of answers that are right; the dashes, a cautious figure. ${current == null ? "No threshold is set." : `The threshold is ${percent(current)}.`}`),
    thresholdChart(report.thresholds, current ?? 0, (point) => (chosen = point)),
    h("div.row", button(".primary", "Use this threshold", () => save(chosen.min_confidence)), current != null && button("", "Clear it", () => save(null))),
  );
}

function flaws(context, report) {
  function item(example, why, ...fixes) {
    const path = context.path("examples", example.id);
    const row = h("div", h("p.text", example.text));
    const act = (title, verb, body) =>
      button(".small", title, async () => {
        await context.change(verb, path, body);
        row.remove();
      });
    const buttons = [...fixes.map(([title, body]) => act(title, "PATCH", body)), act("Remove", "DELETE")];
    row.append(h("p.soft", `Labelled ${labelsOf(example) || "nothing"}; ${why}`), h("div.row", buttons));
    return row;
  }
  const fixed = (x) => (x.labels ? { labels: [...x.labels, x.predicted] } : { label: x.predicted });
  const items = [
    ...report.suspects.map((x) => item(x, `looks like ${x.predicted}.`, [x.labels ? "Add it" : "Relabel", fixed(x)])),
    ...report.conflicts.flat().map((x) => item(x, "also labelled otherwise.")),
    ...report.duplicates.map((group) => item(group[1], "a copy of another.")),
  ];
  return card(
    "Examples to check",
    items.length ? h("div.items.scroll", items.slice(0, FLAWS_SHOWN)) : h("p.soft", "None looks mislabelled, contradicts another or is a copy."),
  );
}
