// The choice of the model that a new classifier is made on.

import { call } from "../api.js";
import { field, fill, h } from "../dom.js";

/** @import { ModelReply } from "openapi" */

/** @returns {Promise<ModelReply[]>} */
export const offeredModels = async () => (await call("GET", "v1/models")).items;

export class ModelField {
  /** @type {ModelReply[]} */
  #models = [];
  #select = h("select", { onchange: () => this.#describe() });
  element = field("Model", this.#select);
  /** What the chosen model is for. */
  about = h("p.soft", { "aria-live": "polite" });

  /** Nothing for the default, as a request leaves it out. */
  get chosen() {
    return this.#select.value === "default" ? undefined : this.#select.value || undefined;
  }

  async load() {
    this.#models = await offeredModels();
    const chosen = this.#select.value;
    fill(
      this.#select,
      this.#models.map(({ name }) => h("option", { selected: name === chosen }, name)),
    );
    this.element.hidden = this.about.hidden = this.#models.length < 2;
    this.#describe();
  }

  #describe() {
    const model = this.#models.find(({ name }) => name === this.#select.value);
    fill(this.about, model?.description && `Model ${model.name}: ${model.description}`);
  }
}
