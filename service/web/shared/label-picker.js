// The one way to choose a text's labels. A new label takes a press of its own, so none comes by a slip.

import { counted, fill, h } from "../dom.js";
import { keyHint, shortcut } from "./keys.js";

/** @import { Labelling } from "./types.js" */

const SHOWN = 18;
const NUMBERED = 9;

/** @param {string} name */
export const tidy = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");

/** @param {string} name */
const folded = (name) => tidy(name).toLowerCase();

/** The label that a typed name means, whatever its case and spacing. @param {string[]} names @param {string} typed */
export const findLabel = (names, typed) =>
  names.find((name) => name === typed) ?? names.find((name) => folded(name) === folded(typed));

/** @param {Labelling} labelling */
export const namesIn = ({ label, labels }) => labels ?? (label == null ? [] : [label]);

/** @param {Labelling} labelling */
export function describeLabelling(labelling) {
  const names = namesIn(labelling).map((name) => `“${name}”`);
  return names.length ? `Labelled ${names.join(", ")}` : "Marked as none of the labels";
}

/**
 * @param {object} options
 * @param {string[]} options.names In the order of their number keys.
 * @param {boolean} options.multi
 * @param {string[]} [options.offered] What Enter confirms.
 * @param {HTMLElement[]} [options.others] More buttons for its last row.
 * @param {(labelling: Labelling) => void} options.choose
 * @returns {HTMLElement}
 */
export function labelPicker({ names: known, multi, offered = [], others = [], choose }) {
  const names = [...known];
  const ticked = new Set(offered);
  const choices = h("div.choices", { role: "group", "aria-label": "Labels" });
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    "aria-label": "Find or add a label",
    placeholder: "Find or add a label",
    autocomplete: "off",
    oninput: draw,
    onkeydown,
    ...shortcut("L"),
  });
  const confirm = h(
    "button.primary",
    { type: "button", onclick: () => choose(multi ? { labels: [...ticked] } : { label: offered[0] }) },
    multi ? "Save labels" : `Confirm “${offered[0]}”`,
    keyHint("Enter"),
  );
  confirm.dataset.key = "enter";
  const none = () => choose(multi ? { labels: [] } : { out_of_scope: true });
  const picker = h(
    "div.picker",
    { tabindex: -1 },
    choices,
    h(
      "div.row",
      (multi || offered.length > 0) && confirm,
      h("button", { type: "button", onclick: none, ...shortcut("O") }, "None of these", keyHint("O")),
      others,
      h("span.finder", search, keyHint("L")),
    ),
  );

  function matches() {
    const exact = findLabel(names, search.value);
    const partial = names.filter((name) => name !== exact && folded(name).includes(folded(search.value)));
    return exact ? [exact, ...partial] : partial;
  }

  function stopSearching() {
    search.value = "";
    draw();
    picker.focus({ preventScroll: true });
  }

  /** @param {string} name */
  function pick(name) {
    if (!multi) return choose({ label: name });
    if (!names.includes(name)) names.push(name);
    if (search.value || !ticked.delete(name)) ticked.add(name);
    if (search.value) stopSearching();
    confirm.disabled = !ticked.size;
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") return stopSearching();
    if (event.repeat || !tidy(search.value)) return;
    const [best] = matches();
    if (best) pick(best);
    else choices.querySelector(".new").focus();
  }

  /** @param {string} name @param {number} index */
  function choice(name, index) {
    const key = !search.value && index < NUMBERED && String(index + 1);
    const attributes = { onclick: () => pick(name), ...(key && shortcut(key)) };
    const words = [key && keyHint(key), h("span", name)];
    const marked = search.value ? index === 0 : !multi && ticked.has(name);
    const kind = marked ? ".choice.marked" : ".choice";
    return multi
      ? h(`label${kind}`, h("input", { type: "checkbox", checked: ticked.has(name), ...attributes }), words)
      : h(`button${kind}`, { type: "button", ...attributes }, words);
  }

  function draw() {
    const found = matches();
    const shown = found.filter((name, index) => index < SHOWN || ticked.has(name));
    const typed = tidy(search.value);
    const add = h("button.choice.new", { type: "button", onclick: () => pick(typed) }, `Add the label “${typed}”`);
    fill(
      choices,
      shown.map(choice),
      typed && !findLabel(names, typed) && add,
      found.length > shown.length && h("span.soft", `Type to find ${counted(found.length - shown.length, "other")}.`),
    );
    confirm.disabled = !ticked.size;
  }

  draw();
  return picker;
}
