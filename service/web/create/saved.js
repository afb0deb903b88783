// Serve a classifier that a notebook or another server has saved.

import { call, form, pathOf } from "../api.js";
import { announce, card, dropZone, field, fill, guarded, h, working } from "../dom.js";
import { offeredModels } from "../shared/model-field.js";
import { freeName, NameField, takenNames } from "../shared/names.js";

export async function savedView() {
  const [taken, models] = await Promise.all([takenNames(), offeredModels()]);
  /** @type {File} */
  let chosen;
  const [name, title, progress] = [new NameField("Name"), h("h2"), h("div")];
  const answers = h(
    "select",
    h("option", { value: "" }, "Keep them"),
    models.map((model) => h("option", { value: model.name }, `Learn again, on the model ${model.name}`)),
  );

  /** @param {File} file */
  function take(file) {
    chosen = file;
    name.suggest(freeName(file.name.replace(/(-\d+)?-saved\b/, ""), taken));
    fill(title, file.name);
    finish.querySelector(":scope > .error")?.remove();
    finish.hidden = false;
  }

  async function send() {
    const target = name.read();
    fill(progress, working("Sending…"));
    try {
      await call("PUT", `${pathOf(target, "saved")}?wait=0`, form(chosen, { rebuild_on: answers.value }));
    } finally {
      fill(progress);
    }
    if (finish.isConnected) location.hash = `#/c/${target}`;
    else announce(`${target} was created.`);
  }

  const fields = [name.element, field("Its answers", answers), h("button.primary", "Serve it")];
  const sending = h("form.row.fields", { onsubmit: guarded(send) }, fields);
  const finish = h("section.card", { hidden: true }, title, sending, name.savedAs, progress);
  return [
    h("h1", "Bring a saved classifier"),
    h("p.soft", "A notebook saves one as a folder, and the Use tab downloads one. Its examples come with it."),
    card(null, dropZone("Drop a saved classifier", take, "A zip archive of its folder")),
    finish,
  ];
}
