// The one way to choose a text's labels. Creating a label takes a separate press, so that a typo creates none.

import { counted, fill, h } from "../dom.js";
import { keyHint, shortcut } from "./keys.js";
import { may } from "./role.js";
import { lastPart, parentsOf, within } from "./tree.js";

/** @import { Labelling } from "./types.js" */

const SHOWN = 18;
export const NUMBERED = 9;

/** @param {string} name */
export const tidy = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");

/** @param {string} name */
const folded = (name) => tidy(name).toLowerCase();

/** The label that a typed name means, whatever its case and spacing. @param {string[]} names @param {string} typed */
export const findLabel = (names, typed) =>
  names.find((name) => name === typed) ?? names.find((name) => folded(name) === folded(typed));

/** A semicolon separates names, and so does a comma between existing labels. @param {string[]} names @param {string} typed */
function namesMeant(names, typed) {
  const whole = findLabel(names, typed);
  if (whole) return [whole];
  const listed = typed.split(/[;,]/).filter(tidy);
  const parts = listed.every((part) => findLabel(names, part)) ? listed : typed.split(";").filter(tidy);
  const meant = parts.map((part) => findLabel(names, part) ?? tidy(part));
  return meant.filter((name, index) => !findLabel(meant.slice(0, index), name));
}

/** @param {Labelling} labelling */
export const namesIn = ({ label, labels }) => labels ?? (label == null ? [] : [label]);

/** @param {Labelling} a @param {Labelling} b */
export const isSameLabelling = (a, b) =>
  Boolean(a.out_of_scope) === Boolean(b.out_of_scope) &&
  JSON.stringify(namesIn(a).toSorted()) === JSON.stringify(namesIn(b).toSorted());

/** @param {Labelling} labelling */
export function describeLabelling(labelling) {
  const names = namesIn(labelling).map((name) => `“${name}”`);
  return names.length ? `Labelled ${names.join(", ")}` : "Marked as none of the labels";
}

/**
 * @typedef {object} PickerOptions
 * @property {string[]} names In the order of their number keys.
 * @property {boolean} multi
 * @property {string[]} [offered] What Enter confirms.
 * @property {HTMLElement[]} [others] More buttons for its last row.
 * @property {() => string} [cannotAdd] Why no label can be added just now, if none can.
 * @property {(labelling: Labelling) => void} choose
 * @property {boolean} [keys] False for one that stays on the page beside another.
 * @property {string} [saveTitle]
 * @property {string} [noneTitle]
 * @property {{ticked: Set<string>, typed: string}} [draft] Where it keeps what is half done, for the next picker.
 */

/** @param {PickerOptions} options @returns {HTMLElement} */
export function labelPicker({ names: known, multi, offered = [], others = [], cannotAdd, choose, ...options }) {
  const { keys = true, saveTitle = "Save labels", noneTitle = "None of these" } = options;
  const { draft = { ticked: new Set(offered), typed: "" } } = options;
  const { ticked } = draft;
  const names = [...new Set([...known, ...ticked])];
  const [hint, keyed] = keys ? [keyHint, shortcut] : [() => null, () => ({})];
  const choices = h("div.choices", { role: "group", "aria-label": "Labels" });
  const parents = [...new Set(names.flatMap(parentsOf))].sort();
  const branches = parents.length > 0 && h("div.row.words", { role: "group", "aria-label": "Branches" });
  /** The parent whose labels are shown, if any. */
  let branch = "";
  const finding = may("write") ? "Find or add a label" : "Find a label";
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    "aria-label": finding,
    placeholder: finding,
    autocomplete: "off",
    oninput: draw,
    onkeydown,
    value: draft.typed,
    "data-initials": names.map((name) => folded(name).charAt(0)).join(""),
    ...keyed("L"),
  });
  const confirm = h(
    "button.primary",
    { type: "button", onclick: () => choose(multi ? { labels: [...ticked] } : { label: offered[0] }) },
    multi ? saveTitle : `Confirm “${offered[0]}”`,
    hint("Enter"),
  );
  if (keys) confirm.dataset.key = "enter";
  const none = () => choose(multi ? { labels: [] } : { out_of_scope: true });
  const picker = h(
    "div.picker",
    { tabindex: -1 },
    branches,
    choices,
    h(
      "div.row",
      (multi || offered.length > 0) && confirm,
      h("button", { type: "button", onclick: none, ...keyed("O") }, noneTitle, hint("O")),
      others,
      h("span.finder", search, hint("L")),
    ),
  );

  function matches() {
    if (branch && !search.value) return [...new Set([...names.filter((name) => within(name, branch)), branch])];
    const exact = findLabel([...names, ...parents], search.value);
    const partial = names.filter((name) => name !== exact && folded(name).includes(folded(search.value)));
    return exact ? [exact, ...partial] : partial;
  }

  function stopSearching() {
    search.value = "";
    draw();
    picker.focus({ preventScroll: true });
  }

  /** @param {string[]} picked */
  function pick(...picked) {
    if (!multi) return choose({ label: picked[0] });
    for (const name of picked) {
      if (!names.includes(name)) names.push(name);
      if (search.value || !ticked.delete(name)) ticked.add(name);
    }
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
    const meant = namesMeant(names, search.value);
    if (best) pick(best);
    else if (multi && meant.length && meant.every((name) => names.includes(name))) pick(...meant);
    else choices.querySelector(".new")?.focus();
  }

  /** @param {string} name @param {number} index */
  function choice(name, index) {
    const key = keys && !search.value && index < NUMBERED && String(index + 1);
    const attributes = { onclick: () => pick(name), ...(key && shortcut(key)) };
    const inBranch = branch && !search.value && (name === branch ? `Only ${name}` : name.slice(branch.length + 3));
    const words = [key && keyHint(key), h("span", inBranch || name)];
    const marked = search.value ? index === 0 : !multi && ticked.has(name);
    const kind = marked ? ".choice.marked" : ".choice";
    return multi
      ? h(`label${kind}`, h("input", { type: "checkbox", checked: ticked.has(name), ...attributes }), words)
      : h(`button${kind}`, { type: "button", ...attributes }, words);
  }

  /** What can be done with typed words that are not one label's name. @param {boolean} matched */
  function proposal(matched) {
    const meant = namesMeant([...names, ...parents], search.value);
    const fresh = meant.filter((name) => !names.includes(name) && !parents.includes(name));
    if (meant.length < 2 && !fresh.length) return null;
    const obstacle =
      !multi && meant.length > 1
        ? "A text has one label here. Type one name."
        : fresh.length && (may("write") ? cannotAdd?.() : "No label matches.");
    if (obstacle) return !matched && h("span.soft", obstacle);
    const quoted = (fresh.length ? fresh : meant).map((name) => `“${name}”`).join(", ");
    const title = fresh.length ? `Add the label${fresh.length > 1 ? "s" : ""} ${quoted}` : `Tick ${quoted}`;
    return h("button.choice.new", { type: "button", onclick: () => pick(...meant) }, title);
  }

  /** @param {string} name @param {string} title */
  function way(name, title) {
    function onclick() {
      branch = name;
      stopSearching();
    }
    return h("button.small", { type: "button", onclick }, title);
  }

  function draw() {
    const found = matches();
    const [above, below] = [parentsOf(branch).at(-1), parents.filter((x) => (parentsOf(x).at(-1) ?? "") === branch)];
    const back = branch && [way(above ?? "", `‹ ${above ?? "All labels"}`), h("strong", branch)];
    if (branches)
      fill(
        branches,
        back,
        below.map((name) => way(name, `${lastPart(name)} ›`)),
      );
    const shown = found.filter((name, index) => index < SHOWN || ticked.has(name) || name === branch);
    draft.typed = search.value;
    fill(
      choices,
      shown.map(choice),
      proposal(found.length > 0),
      found.length > shown.length && h("span.soft", `Type to find ${counted(found.length - shown.length, "other")}.`),
    );
    // Saving would leave out a name that is typed but not yet ticked.
    confirm.disabled = !ticked.size || Boolean(tidy(search.value));
  }

  draw();
  return picker;
}
