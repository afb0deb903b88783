// Where a person is in their rounds. It outlasts the view, and fires "change" when it should be drawn again.

import { edits } from "../shared/edits.js";
import { messageOf } from "../shared/wording.js";
import { nextRound } from "./rounds.js";
import { labelText, textKey } from "./saving.js";

/** @import { Suggestion } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */
/** @import { Source } from "./rounds.js" */

/**
 * @typedef {object} Place
 * @property {Source} source
 * @property {Suggestion[] | null} texts Null while they are being chosen, or could not be.
 * @property {number} index
 * @property {number} labelled
 * @property {string} [error]
 */

// An answered text stays on screen this long, so that a second key can correct the first.
const CORRECTION_MS = 300;

export class Queue extends EventTarget {
  /** @type {Place | null} */
  place = null;
  /** @type {number | undefined} */
  #lingering;

  /** @param {Place | null} place */
  go(place) {
    clearTimeout(this.#lingering);
    [this.place, this.#lingering] = [place, undefined];
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Context} context @param {Source} source */
  async start(context, source) {
    const place = { source, texts: null, index: 0, labelled: 0 };
    this.go(place);
    await edits.saved(); // Or the texts just labelled would be suggested again.
    const outcome = await nextRound(context, source).then(
      (texts) => ({ texts }),
      (error) => ({ error: messageOf(error) }),
    );
    if (this.place === place) this.go({ ...place, ...outcome });
  }

  /** @param {Context} context @param {Place} place @param {Suggestion} text @param {Labelling} labelling */
  label(context, place, text, labelling) {
    if (this.#lingering) return labelText(context, text, labelling, { amends: true });
    const next = { ...place, index: place.index + 1, labelled: place.labelled + 1 };
    const show = () => {
      this.#lingering = setTimeout(() => this.go(next), CORRECTION_MS);
    };
    labelText(context, text, labelling, { show, hide: () => this.go(place) });
  }

  /** An edit with nothing to send, so that undo steps back through it too. @param {Place} place @param {Suggestion} text */
  skip(place, text) {
    if (this.#lingering) return;
    const { skipped } = place.source;
    edits.make({
      title: "Skipped",
      send: async () => skipped.add(textKey(text)),
      takeBack: async () => skipped.delete(textKey(text)),
      show: () => this.go({ ...place, index: place.index + 1 }),
      hide: () => this.go(place),
    });
  }
}
