// The path's first two steps, which end in a classifier. Until then the server holds nothing.

import { call, pathOf } from "../api.js";
import { card, field, fill, guarded, h, working } from "../dom.js";
import { FilePicker } from "../shared/file-picker.js";
import { LabelList } from "./label-list.js";
import { addressOf, stepper } from "./steps.js";
import { topicsCard } from "./topics.js";

/** The nearest name that the API takes. @param {string} typed */
const nameFrom = (typed) =>
  typed
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^A-Za-z0-9._-]+/g, "-")
    .replace(/^[-._]+|-+$/g, "")
    .slice(0, 64);

/** @returns {Promise<string[]>} */
async function takenNames() {
  const names = [];
  for (let cursor = ""; cursor != null; ) {
    const page = await call("GET", `v1/classifiers?limit=1000${cursor && `&cursor=${cursor}`}`);
    for (const { name } of page.items) names.push(name);
    cursor = page.next_cursor;
  }
  return names;
}

/** It outlives its views, so that nothing is lost on leaving the screen or at a key prompt. */
class Draft {
  picker = new FilePicker("Drop a file of texts");
  labels = new LabelList();
  #topics = h("div.stack");
  #next = h("button.primary", { disabled: true, onclick: () => location.assign("#/start/labels") }, "Next: labels");
  #name = h("input", { required: true, maxlength: 64, oninput: () => this.#showName() });
  #savedAs = h("p.soft", { "aria-live": "polite" });
  #multi = h("input", { type: "checkbox" });
  #clean = h("input", { type: "checkbox" });
  #progress = h("div.stack");
  /** The classifier that an attempt made before its upload failed. */
  #made = "";

  constructor() {
    this.picker.addEventListener("change", () => {
      const file = this.picker.chosen;
      this.#next.disabled = !file;
      if (!file) return;
      const topics = topicsCard({
        title: "Or discover them",
        about: "It groups texts that are alike. Make labels of the groups that matter to you.",
        start: (count) => call("POST", "v1/topics?wait=0", file.form({ count, clean: this.#clean.checked })),
        names: () => this.labels.names,
        adopt: (name, typical, shown) => this.labels.adopt(name, typical, shown),
      });
      fill(this.#topics, topics);
    });
  }

  textsStep() {
    const about = "An export of tickets, reviews or survey answers will do. Its other columns are kept, to count by.";
    const clean = h("label", this.#clean, "These are messages: leave out markup, quoted replies and signatures");
    return [
      card("Bring your texts", h("p.soft", about), this.picker.element, clean),
      h("div.row.onwards", h("a", { href: "#/new" }, "I have labelled examples"), this.#next),
    ];
  }

  /** @param {string} filename */
  async labelsStep(filename) {
    if (!this.#name.value) {
      const [taken, stem] = [await takenNames(), nameFrom(filename.replace(/\..*/, "")).slice(0, 58) || "texts"];
      this.#name.value = stem;
      for (let n = 2; taken.includes(this.#name.value); n++) this.#name.value = `${stem}-${n}`;
    }
    const about = "Give two or more. Plain words work best, and a description helps where a name is unclear.";
    const finish = h(
      "form.row.fields",
      { onsubmit: guarded(() => this.#create()) },
      field("Name of the classifier", this.#name),
      h("button.primary", "Create"),
    );
    const multi = h("label", this.#multi, "A text may have several labels");
    return [
      card("Name your labels", h("p.soft", about), this.labels.element, multi),
      this.#topics,
      h("section.card.finish", finish, this.#savedAs, this.#progress),
    ];
  }

  #showName() {
    const name = nameFrom(this.#name.value);
    fill(this.#savedAs, name && name !== this.#name.value && `It will be saved as ${name}.`);
  }

  async #create() {
    const [file, name] = [this.picker.chosen, nameFrom(this.#name.value)];
    if (!file) throw new Error("The file could not be read. Go back to Texts.");
    if (!name) throw new Error("The classifier’s name needs a letter from A to Z, or a digit.");
    const options = { multi_label: this.#multi.checked, clean: this.#clean.checked, label_shares: "checked" };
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
    naming ? await draft.labelsStep(file.name) : draft.textsStep(),
  ];
}
