// The one way to send an edit: shown at once, sent in order, and never lost or failed in silence.

import { counted, fill, h } from "../dom.js";
import { messageOf } from "./wording.js";

/**
 * @typedef {object} Edit
 * @property {string} title What the person did, such as "Labelled “billing”".
 * @property {() => Promise<unknown>} send It is called again after a failure, so it must be safe to repeat.
 * @property {() => Promise<unknown>} [takeBack] The request that undoes it.
 * @property {boolean} [amends] It corrects the edit before it, whose undo takes back both.
 * @property {() => void} [show] Makes the view look as if it were saved.
 * @property {() => void} [hide] Makes the view look as it did before.
 */

const DOUBLE_CLICK_MS = 400;

/** It fires "saved" when nothing is left to send. */
class Edits extends EventTarget {
  /** @type {Edit[]} */
  #unsent = [];
  /** @type {Edit[]} */
  #history = [];
  #sending = Promise.resolve();
  #failure = "";
  #last = "";
  #undoneAt = -Infinity;
  #words = h("p.grow", { role: "status" });
  #alert = h("p.grow", { role: "alert" });
  #retry = h("button.small", { onclick: () => this.#start() }, "Try again");
  #discard = h("button.small", { onclick: () => this.#giveUp() }, "Discard");
  #undo = h("button.small", { onclick: () => this.#undoLast(), "data-key": "u" }, "Undo ", h("kbd", "U"));
  /** @type {HTMLElement} */
  bar = h(
    "aside.edits",
    { hidden: true, "aria-label": "Your changes" },
    [this.#words, this.#alert],
    [this.#retry, this.#discard, this.#undo],
  );

  get pending() {
    return this.#unsent.length > 0;
  }

  /** @param {Edit} edit */
  make(edit) {
    const last = this.#history.at(-1);
    if (edit.amends && last) last.title = edit.title;
    else if (edit.takeBack) this.#history.push(edit);
    else this.#history = []; // Undoing an earlier edit could bring back what this one removed.
    this.#queue(edit);
  }

  /** Resolves when everything is saved, which after a failure takes the person's decision. */
  async saved() {
    if (this.pending) await new Promise((resolve) => this.addEventListener("saved", resolve, { once: true }));
  }

  /** The next view should show what is on its way. Undo ends here, since its view is gone. */
  async leaveView() {
    await this.#sending;
    this.#history = [];
    if (!this.pending) this.#last = "";
    this.#draw();
  }

  /** @param {Edit} edit */
  #queue(edit) {
    this.#last = edit.title;
    this.#unsent.push(edit);
    edit.show?.();
    if (this.#unsent.length === 1) this.#start();
    else this.#draw();
  }

  #undoLast() {
    if (performance.now() - this.#undoneAt < DOUBLE_CLICK_MS) return;
    const edit = this.#history.pop();
    if (!edit?.takeBack) return;
    this.#undoneAt = performance.now();
    this.#queue({ title: `Undone: ${edit.title}`, send: edit.takeBack, show: edit.hide, hide: edit.show });
  }

  #start() {
    this.#failure = "";
    this.#sending = this.#sendAll();
  }

  /** A failure holds back the later edits, which may depend on it. */
  async #sendAll() {
    while (this.pending && !this.#failure) {
      this.#draw();
      try {
        await this.#unsent[0].send();
        this.#unsent.shift();
      } catch (error) {
        this.#failure = messageOf(error);
      }
    }
    this.#draw();
    if (!this.pending) this.dispatchEvent(new Event("saved"));
  }

  #giveUp() {
    const discarded = this.#unsent.splice(0).reverse();
    this.#history = this.#history.filter((edit) => !discarded.includes(edit));
    for (const edit of discarded) edit.hide?.();
    this.#last = `${counted(discarded.length, "change")} discarded`;
    this.#start();
  }

  #draw() {
    const failed = Boolean(this.#failure);
    this.bar.hidden = !this.#last && !this.pending;
    this.bar.classList.toggle("failed", failed);
    fill(this.#words, !failed && (this.pending ? "Saving…" : `${this.#last}.`));
    fill(this.#alert, failed && `${counted(this.#unsent.length, "change")} not saved. ${this.#failure}`);
    this.#retry.hidden = this.#discard.hidden = !failed;
    this.#undo.hidden = failed || !this.#history.length;
  }
}

export const edits = new Edits();

addEventListener("beforeunload", (event) => edits.pending && event.preventDefault());
