// The one way to send an edit: shown at once, sent in order, and never lost or failed in silence.

import { isAnothers, statusOf } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { messageOf } from "./wording.js";

/**
 * @typedef {object} Edit
 * @property {string} title What the person did, such as "Labelled “billing”".
 * @property {() => Promise<unknown>} send It is called again after a failure, so it must be safe to repeat.
 * @property {() => Promise<unknown>} [takeBack] The request that undoes it.
 * @property {boolean} [amends] It corrects the edit before it, whose undo takes back both.
 * @property {Edit} [undoes] The edit that it takes back.
 * @property {() => void} [show] Makes the view look as if it were saved.
 * @property {() => void} [hide] Makes the view look as it did before.
 */

/** The statuses that blame the edit itself, so that sending it again cannot help. */
const [GONE, INVALID] = [404, 422];

/** It fires "saved" when nothing is left to send. */
class Edits extends EventTarget {
  /** @type {Edit[]} */
  #unsent = [];
  /** @type {Edit[]} */
  #history = [];
  #sending = Promise.resolve();
  #failure = "";
  #refused = false;
  /** What was not saved because its text or label is gone, or another person has answered it. @type {string[]} */
  #dropped = [];
  #last = "";
  #words = h("p.grow", { role: "status" });
  #alert = h("p.grow", { role: "alert" });
  #retry = h("button.small", { onclick: () => this.#start() }, "Try again");
  #discard = h("button.small", { onclick: () => this.#giveUp(this.#refused ? this.#first() : this.#unsent) });
  #undo = h(
    "button.small",
    { onclick: (/** @type {MouseEvent} */ event) => event.detail < 2 && this.#undoLast(), "data-key": "u" },
    "Undo ",
    h("kbd", "U"),
  );
  /** @type {HTMLElement} */
  bar = h(
    "aside.edits",
    { hidden: true, "aria-label": "Your changes" },
    [this.#words, this.#alert],
    [this.#retry, this.#discard, this.#undo],
  );

  get unsent() {
    return this.#unsent.length;
  }

  get pending() {
    return this.unsent > 0;
  }

  /** @param {Edit} edit */
  make(edit) {
    const last = this.#history.at(-1);
    if (!this.pending) this.#dropped = [];
    if (edit.amends && last) last.title = edit.title;
    else if (edit.takeBack) this.#history.push(edit);
    else this.#history = []; // Undoing an earlier edit could bring back what this one removed.
    this.#queue(edit);
  }

  /** Announces a change that was sent without this queue, and cannot be undone. @param {string} title */
  tell(title) {
    this.make({ title, send: async () => {} });
  }

  /** Gives up all that is unsent. */
  discard() {
    this.#giveUp(this.#unsent);
  }

  /** Resolves when nothing is left to send. After a failure, that waits for "Try again" or "Discard". */
  async saved() {
    if (this.pending) await new Promise((resolve) => this.addEventListener("saved", resolve, { once: true }));
  }

  /** Waits for the edits in flight, so that the next view shows them, and clears the undo history. */
  async leaveView() {
    await this.#sending;
    this.#history = [];
    this.#dropped = [];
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
    const edit = this.#history.pop();
    if (!edit?.takeBack) return;
    const { title, takeBack: send, show, hide } = edit;
    this.#queue({ title: `Undone: ${title}`, send, show: hide, hide: show, undoes: edit });
  }

  /** The edit that is being sent, with its undo if that waits too. */
  #first() {
    const [first] = this.#unsent;
    return this.#unsent.filter((edit) => edit === first || edit.undoes === first);
  }

  #start() {
    this.#failure = "";
    this.#sending = this.#sendAll();
  }

  /** A failure holds back the later edits, which may depend on it, unless it can never be saved. */
  async #sendAll() {
    while (this.pending && !this.#failure) {
      this.#draw();
      try {
        await this.#unsent[0].send();
        this.#unsent.shift();
      } catch (error) {
        if (statusOf(error) === GONE || isAnothers(error)) this.#drop(messageOf(error));
        else [this.#failure, this.#refused] = [messageOf(error), statusOf(error) === INVALID];
      }
    }
    this.#draw();
    if (!this.pending) this.dispatchEvent(new Event("saved"));
  }

  /** @param {string} reason */
  #drop(reason) {
    const [{ title }] = this.#unsent;
    this.#dropped.push(`Not saved: ${title}. ${reason}`);
    this.#forget(this.#first());
    if (!this.pending) this.#last = "";
  }

  /** @param {Edit[]} discarded */
  #giveUp(discarded) {
    this.#forget(discarded);
    for (const edit of discarded.toReversed()) {
      edit.hide?.();
      // An undo was discarded, so its edit goes back into the history.
      if (edit.undoes && !discarded.includes(edit.undoes)) this.#history.push(edit.undoes);
    }
    this.#last = `${counted(discarded.length, "change")} discarded`;
    this.#start();
  }

  /** @param {Edit[]} gone */
  #forget(gone) {
    this.#unsent = this.#unsent.filter((edit) => !gone.includes(edit));
    this.#history = this.#history.filter((edit) => !gone.includes(edit));
  }

  #draw() {
    const failed = Boolean(this.#failure);
    const unsaved = failed ? [`${counted(this.#unsent.length, "change")} not saved. ${this.#failure}`] : this.#dropped;
    this.bar.hidden = !this.#last && !this.pending && !unsaved.length;
    this.bar.classList.toggle("failed", unsaved.length > 0);
    fill(this.#words, !failed && (this.pending ? "Saving…" : this.#last && `${this.#last}.`));
    fill(this.#alert, unsaved.join(" "));
    fill(this.#discard, failed && this.#refused && this.#unsent.length > 1 ? "Discard the first" : "Discard");
    this.#retry.hidden = this.#discard.hidden = !failed;
    this.#undo.hidden = failed || !this.#history.length;
  }
}

export const edits = new Edits();

addEventListener("beforeunload", (event) => edits.pending && event.preventDefault());
