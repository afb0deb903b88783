// A classifier's labels: add one by name, or find one among the texts that fit none.

import { call } from "../api.js";
import { card, counted, field, fill, guarded, h } from "../dom.js";
import { edits } from "../shared/edits.js";
import { findLabel, tidy } from "../shared/label-picker.js";
import { adopting, declaring } from "./adding-labels.js";
import { labelNames, onChange } from "./answers.js";
import { addressOf, onwards } from "./steps.js";
import { topicsCard } from "./topics.js";

/** @import { Typical } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** @param {Context} context */
export function labelsStep(context) {
  const { id, name: classifier } = context.classifier;
  /** New labels that are not saved yet, so that another spelling of one is recognised. @type {Set<string>} */
  const unsaved = new Set();
  const names = () => [...labelNames(context), ...unsaved];
  const list = h("ul.items.plain.scroll", { tabindex: 0, "aria-label": "Labels" });
  const name = h("input", { required: true, autocomplete: "off" });
  const description = h("input", { placeholder: "What belongs here" });

  function draw() {
    if (!edits.pending) unsaved.clear();
    const rows = context.classifier.labels.map((x) => {
      const examples = x.examples ? counted(x.examples, "example") : "no examples yet";
      const about = h("div.grow", h("strong", x.name), x.description && h("p.soft", x.description));
      return h("li.row.spread", about, h("span.soft", examples));
    });
    fill(list, rows);
  }

  /** @param {string} label @param {string} about @param {(added: boolean) => void} [shown] */
  function add(label, about, shown) {
    unsaved.add(label);
    edits.make({
      title: `Added the label “${label}”`,
      ...declaring(context, label, about),
      show: () => shown?.(true),
      hide: () => shown?.(false),
    });
  }

  /** @param {string} label @param {Typical[]} typical @param {(adopted: boolean) => void} shown */
  function adopt(label, typical, shown) {
    if (!typical.length && names().includes(label)) throw new Error(`Tick the texts that belong to “${label}”.`);
    if (!typical.length) return add(label, "", shown);
    unsaved.add(label);
    edits.make({
      title: `Gave “${label}” to the ticked texts that had no label`,
      ...adopting(context, label, typical),
      show: () => shown(true),
      hide: () => shown(false),
    });
  }

  const onsubmit = guarded(() => {
    const [label, same] = [tidy(name.value), findLabel(names(), name.value)];
    if (!label) throw new Error("Give the label a name.");
    if (same) throw new Error(`“${same}” is a label already.`);
    add(label, tidy(description.value));
    name.value = description.value = "";
    name.focus();
  });

  draw();
  onChange(context, draw);
  const fields = [field("New label", name), field("Description (optional)", description)];
  const elsewhere = h("a", { href: `#/c/${classifier}/examples` }, "Examples");
  return [
    card(
      "Labels",
      list,
      h("form.row.fields", { onsubmit }, fields, h("button", "Add the label")),
      h("p.soft", "To rename, merge or remove one, go to ", elsewhere, "."),
    ),
    topicsCard({
      title: "Is a label missing?",
      about: "It groups the stored and logged texts that fit no label well. A large group may deserve its own.",
      start: (count) => call("POST", `${context.path("topics")}?wait=0`, count ? { count: Number(count) } : {}),
      names,
      adopt,
      memory: `topics ${id}`,
      signal: context.signal,
    }),
    onwards("Next: confirm examples", addressOf(classifier, "confirm")),
  ];
}
