// One example to check, and the ways to mend it.

import { call } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { pickerFor, wordsOf } from "../editing/parts.js";
import { relabel, remove, store, unlessGone } from "../editing/saving.js";
import { edits } from "../shared/edits.js";
import { keyHint, shortcut } from "../shared/keys.js";
import { describeLabelling, namesIn } from "../shared/label-picker.js";

/** @import { ExampleReply, Suspect } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */

/** @param {Labelling} labelling */
function named(labelling) {
  const names = namesIn(labelling).map((name) => `“${name}”`);
  return names.join(", ") || (labelling.out_of_scope ? "“out of scope”" : "no label");
}

/** The second click of a double one does nothing, wherever it lands. @param {string} title @param {() => void} act */
const action = (title, act) =>
  h("button.small", { type: "button", onclick: (/** @type {MouseEvent} */ event) => event.detail < 2 && act() }, title);

/** A mended row keeps its place and height, so that nothing moves under the pointer. @param {ExampleReply} example @param {string} why */
function row(example, why) {
  const [actions, picking, outcome] = [h("div.row"), h("div.stack.picking"), h("p.soft.outcome")];
  const remedies = h("div.remedies", actions, outcome);
  const element = h("li.flaw", { tabindex: -1 }, h("p.text", wordsOf(example)), h("p.soft", why), remedies, picking);

  /** @param {string} words */
  function settle(words) {
    if (element.contains(document.activeElement)) element.focus({ preventScroll: true });
    element.classList.toggle("mended", Boolean(words));
    element.style.minHeight = words ? `${element.offsetHeight}px` : "";
    fill(outcome, words);
    fill(picking);
  }

  /** How an edit shows in this row. @param {string} title */
  const view = (title) => ({ title, show: () => settle(`${title}.`), hide: () => settle("") });
  return { element, actions, picking, view };
}

/** One edit, so that one undo brings all back. @param {Context} context @param {ExampleReply[]} examples @param {ReturnType<typeof row>["view"]} view */
function removeAll(context, examples, view) {
  async function send() {
    for (const { id } of examples) await unlessGone(context, context.change("DELETE", context.path("examples", id)));
  }
  const takeBack = () => store(context, ...examples);
  edits.make({ ...view(`Removed ${counted(examples.length, "example")}`), send, takeBack });
}

/** @param {Context} context @param {Suspect} suspect @returns {HTMLElement} */
export function suspectRow(context, { predicted, confidence: _, ...example }) {
  const { id, labels } = example;
  const why = `Has ${named(example)}, but ${labels ? "also " : ""}looks like “${predicted}”.`;
  const { element, actions, picking, view } = row(example, why);
  const likely = labels ? { labels: [...labels, predicted] } : { label: predicted };
  /** @param {string} verb */
  const dismissal = (verb) => () => call(verb, context.path("report", "dismissed", id));
  const dismiss = () =>
    edits.make({ ...view("Dismissed as right"), send: dismissal("PUT"), takeBack: dismissal("DELETE") });

  /** @param {Labelling} labelling */
  function choose(labelling) {
    const names = (/** @type {Labelling} */ x) => JSON.stringify(namesIn(x).toSorted());
    if (labelling.out_of_scope) relabel(context, example, labelling, view("Marked as out of scope"));
    else if (names(labelling) === names(example)) dismiss();
    else relabel(context, example, labelling, view(describeLabelling(labelling)));
  }

  function pick() {
    // Only one picker at a time can have the keys.
    for (const other of document.querySelectorAll(".picking")) fill(other);
    const cancel = h("button", { onclick: close, ...shortcut("Escape") }, "Cancel", keyHint("Esc"));
    const picker = pickerFor(context, { offered: labels ?? [], others: [cancel], choose });
    fill(picking, picker);
    picker.focus();
  }

  function close() {
    fill(picking);
    another.focus();
  }

  const another = action(labels ? "Other labels…" : "Another label…", pick);
  fill(
    actions,
    action(labels ? `Add “${predicted}”` : `Relabel as “${predicted}”`, () => choose(likely)),
    another,
    action("It is right", dismiss),
    action("Remove", () => remove(context, example, view("Removed an example"))),
  );
  return element;
}

/** @param {Context} context @param {ExampleReply[]} group @returns {HTMLElement} */
export function conflictRow(context, group) {
  const kinds = new Map(group.map((example) => [named(example), example]));
  const { element, actions, view } = row(group[0], `Appears with ${[...kinds.keys()].join(" and with ")}.`);
  for (const [name, kept] of kinds) {
    const others = group.filter((example) => example !== kept);
    actions.append(action(`Keep ${name}`, () => removeAll(context, others, view)));
  }
  return element;
}

/** @param {Context} context @param {ExampleReply[]} group @returns {HTMLElement} */
export function copiesRow(context, [first, ...copies]) {
  const { element, actions, view } = row(first, `Has ${named(first)}, and appears more than once.`);
  const title = copies.length > 1 ? `Remove ${copies.length} copies` : "Remove the copy";
  actions.append(action(title, () => removeAll(context, copies, view)));
  return element;
}
