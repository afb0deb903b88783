// Compare versions, roll back, or delete the classifier.

import { call } from "./api.js";
import { intervalBar } from "./charts.js";
import { announce, button, card, field, fill, guarded, h, moment, percent, table } from "./dom.js";

export async function versionsTab(context) {
  const place = h("div.stack");
  const text = h("input");

  async function draw() {
    const { items } = await call("GET", context.path("versions"));
    const rows = await Promise.all(items.map(async (version, index) => {
      const number = version.version;
      const report = await call("GET", `${context.path("report")}?version=${number}`);
      const accuracy = report.plain_accuracy ?? report.accuracy;
      const reply = text.value && (await call("POST", context.path("predict"), { inputs: text.value, version: number }));
      async function serve() {
        await context.change("PATCH", context.path(), { version: index ? number : "latest" });
        announce(`Version ${number} now answers.`);
      }
      return [
        [h("strong", number), h("p.soft", moment(version.created_at))],
        accuracy ? [percent(accuracy.value), intervalBar(accuracy)] : "untested",
        difference(version, items[index + 1]),
        ...(reply ? [answer(reply.predictions[0])] : []),
        version.serving ? h("span.badge", "answering") : button(".small", index ? "Roll back" : "Use", serve, { "aria-label": `Use version ${number}` }),
      ];
    }));
    fill(place, table(["Version", "Estimate", "Examples", ...(text.value ? ["Its answer"] : []), ""], rows));
  }

  const rebuild = () => context.change("PATCH", context.path(), { model: context.classifier.model });

  async function remove() {
    if (!confirm(`Delete “${context.classifier.name}” with all its examples and versions?`)) return;
    await call("DELETE", context.path());
    location.hash = "#/";
  }

  await draw();
  context.addEventListener("settled", guarded(draw));
  return [
    card(
      "Versions",
      h("p.soft", "Each change to the examples makes one. Rolling back changes which answers, and leaves the examples alone."),
      h("form.row.fields", { onsubmit: guarded(draw) }, field("Compare their answers to a text", text), h("button", "Compare")),
      place,
      h("div.row.spread", h("p.soft", "A rebuild makes a new version from the same examples, with today’s Handful."), button("", "Rebuild", rebuild)),
    ),
    card(null, h("div.row.spread", h("p.soft", "Deleting cannot be undone."), button(".danger", "Delete this classifier", remove))),
  ];
}

function answer({ label, labels, confidence, abstain }) {
  return [labels ? labels.join("; ") || "no label" : label, h("p.soft", abstain?.replaceAll("_", " ") ?? percent(confidence))];
}

function difference(version, earlier) {
  const counts = (x) => new Map(x.labels.map((label) => [label.name, label.examples]));
  const [now, before] = [counts(version), counts(earlier ?? version)];
  const changes = [...new Set([...now.keys(), ...before.keys()])]
    .map((name) => [name, (now.get(name) ?? 0) - (before.get(name) ?? 0)])
    .filter(([, change]) => change)
    .map(([name, change]) => `${change > 0 ? "+" : "−"}${Math.abs(change)} ${name}`);
  const total = [...now.values()].reduce((a, b) => a + b);
  return [total.toLocaleString("en"), h("p.soft", changes.slice(0, 4).join(", "), changes.length > 4 && ", …")];
}
