// The path's first two steps, which end in a classifier. Until then the server holds nothing.

import { call, pathOf } from "../api.js";
import { card, fill, guarded, h, working } from "../dom.js";
import { FilePicker } from "../shared/file-picker.js";
import { ModelField } from "../shared/model-field.js";
import { freeName, NameField, takenNames } from "../shared/names.js";
import { LabelList } from "./label-list.js";
import { addressOf, stepper } from "./steps.js";
import { topicsCard } from "./topics.js";

/** It outlives its views, so that nothing is lost on leaving the screen or at a key prompt. */
class Draft {
  picker = new FilePicker("Drop a file of texts");
  labels = new LabelList();
  #model = new ModelField();
  #topics = h("div.stack");
  #next = h("button.primary", { disabled: true, onclick: () => location.assign("#/start/labels") }, "Next: labels");
  #name = new NameField("Name of the classifier");
  #multi = h("input", { type: "checkbox" });
  #clean = h("input", { type: "checkbox", onchange: () => this.#clean.setAttribute("data-chosen", "true") });
  #progress = h("div.stack");
  /** The classifier that an attempt made before its upload failed. */
  #made = "";

  constructor() {
    this.picker.addEventListener("change", () => {
      const file = this.picker.chosen;
      this.#next.disabled = !file;
      if (!file) return;
      if (!this.#clean.dataset.chosen) this.#clean.checked = Boolean(file.preview.looks_like_mail);
      const topics = topicsCard({
        title: "Or discover them",
        about: "It groups texts that are alike. Make labels of the groups that matter to you.",
        start: (count) => call("POST", "v1/topics?wait=0", file.form({ count, ...this.#reading() })),
        names: () => this.labels.names,
        adopt: (name, typical, shown) => this.labels.adopt(name, typical, shown),
      });
      fill(this.#topics, topics);
    });
  }

  #reading() {
    return { clean: this.#clean.checked, model: this.#model.chosen };
  }

  async textsStep() {
    await this.#model.load();
    const model = [h("div.row.fields", this.#model.element), this.#model.about];
    const about = "An export of tickets, reviews or survey answers will do. Its other columns are kept, to count by.";
    const clean = h("label", this.#clean, "These are messages: leave out markup, quoted replies and signatures");
    return [
      card("Bring your texts", h("p.soft", about), this.picker.element, clean, ...model),
      h("div.row.onwards", h("a", { href: "#/new" }, "I have labelled examples"), this.#next),
    ];
  }

  /** @param {string} filename */
  async labelsStep(filename) {
    this.#name.suggest(freeName(filename, await takenNames()));
    const about = "Give two or more. Plain words work best, and a description helps where a name is unclear.";
    const finish = h(
      "form.row.fields",
      { onsubmit: guarded(() => this.#create()) },
      this.#name.element,
      h("button.primary", "Create"),
    );
    const multi = h("label", this.#multi, "A text may have several labels");
    return [
      card("Name your labels", h("p.soft", about), this.labels.element, multi),
      this.#topics,
      h("section.card.finish", finish, this.#name.savedAs, this.#progress),
    ];
  }

  async #create() {
    const [file, name] = [this.picker.chosen, this.#name.read()];
    if (!file) throw new Error("The file could not be read. Go back to Texts.");
    const options = { multi_label: this.#multi.checked, label_shares: "checked", ...this.#reading() };
    const definition = { name, ...this.labels.definition(this.#multi.checked), ...options };
    fill(this.#progress, working(`Uploading ${file.name}…`));
    try {
      if (name === this.#made) await call("PUT", `${pathOf(name)}?wait=0`, definition);
      else if ((await takenNames()).includes(name)) throw new Error(`There is a classifier called ${name} already.`);
      else await call("POST", "v1/classifiers?wait=0", definition);
      this.#made = name;
      await call("POST", `${pathOf(name, "texts")}?wait=0`, file.form());
    } finally {
      fill(this.#progress);
    }
    draft = new Draft();
    if (location.hash.startsWith("#/start")) location.hash = addressOf(name, "confirm");
  }
}

let draft = new Draft();

addEventListener("beforeunload", (event) => draft.labels.names.length && event.preventDefault());

/** @param {string} [wanted] */
export async function startView(wanted) {
  const file = draft.picker.chosen;
  const naming = wanted === "labels" && file;
  if (!naming) history.replaceState(null, "", "#/start");
  return [
    h("h1", "Start from unlabelled texts"),
    stepper(naming ? "labels" : "texts", (step) => step === "texts" && "#/start"),
    naming ? await draft.labelsStep(file.name) : await draft.textsStep(),
  ];
}
