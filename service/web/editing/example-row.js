// One example in the list. A removed one keeps its place, so that no other slides under the pointer.

import { fill, h, moment } from "../dom.js";
import { keyHint, shortcut } from "../shared/keys.js";
import { namesIn } from "../shared/label-picker.js";
import { badgesOf, pickerFor, unsavedMark, wordsOf } from "./parts.js";
import { labellingOf, relabel, remove } from "./saving.js";

/** @import { Context, Example, Labelling } from "../shared/types.js" */

/** Only one picker is open, since they share their keys. */
let closeOpenPicker = () => {};

/** @param {Context} context @param {Example} stored @param {() => void} reload For an undo after the row has gone. */
export function exampleRow(context, stored, reload) {
  const { id, text, text_pair } = stored;
  let example = stored;
  const [labels, editor] = [h("div.row.words", badgesOf(example)), h("div.stack.editor")];
  const change = h("button.small", { "aria-expanded": "false", onclick: toggle }, "Relabel");
  const onRemove = () => remove(context, example, { show: becoming(example, true), hide: becoming(example) });
  const erase = h("button.small.danger", { onclick: onRemove }, "Remove");
  const giver = stored.source === "teacher" ? "the teacher" : stored.author;
  const origin = h("span.soft", { title: stored.labelled_at && moment(stored.labelled_at) }, ` (from ${giver})`);
  const row = h(
    "li.example",
    h("p.text", wordsOf(example), giver && origin),
    labels,
    h("div.row.actions", change, erase),
    editor,
  );

  /** @param {Example} now */
  function becoming(now, removed = false) {
    return () => {
      example = now;
      origin.hidden = now !== stored;
      if (!row.isConnected) return reload();
      close();
      row.classList.toggle("removed", removed);
      change.disabled = erase.disabled = removed;
      fill(erase, removed ? "Removed" : "Remove");
      fill(labels, badgesOf(now), unsavedMark());
    };
  }

  function close() {
    if (editor.contains(document.activeElement)) change.focus({ preventScroll: true });
    change.ariaExpanded = "false";
    fill(editor);
  }

  /** @param {Labelling} labelling */
  function choose(labelling) {
    if (JSON.stringify(labellingOf(labelling)) === JSON.stringify(labellingOf(example))) return close();
    relabel(context, example, labelling, {
      show: becoming({ id, text, text_pair, ...labelling }),
      hide: becoming(example),
    });
  }

  function toggle() {
    if (editor.hasChildNodes()) return close();
    closeOpenPicker();
    closeOpenPicker = close;
    const cancel = h("button", { onclick: close, ...shortcut("Escape") }, "Cancel", keyHint("Esc"));
    const picker = pickerFor(context, { offered: namesIn(example), others: [cancel], choose });
    change.ariaExpanded = "true";
    fill(editor, picker);
    picker.focus();
  }

  return row;
}
