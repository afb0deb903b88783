// The log a page at a time: filter it, give feedback, and copy or erase what matches.

import { call } from "../api.js";
import { announce, button, card, counted, field, fill, h, moment } from "../dom.js";
import { labelNames } from "../guide/answers.js";
import { edits } from "../shared/edits.js";
import { brieflyInert, keyHint, shortcut } from "../shared/keys.js";
import { loader, query } from "../shared/loading.js";
import { withParents } from "../shared/tree.js";
import { addressOf, guessOf, textOf, truthOf } from "./entries.js";
import { eraseLogged } from "./erasing.js";
import { feedbackPicker, giveFeedback, learnSwitch } from "./feedback.js";

/** @import { Logged } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */
/** @typedef {Record<string, string>} Filters As the API takes them. */

const PAGE = 20;
const COPIED = 1000;
/** Added to `until`, which is exclusive and is rounded down to milliseconds. */
const MARGIN_MS = 2;
const ANSWERS = [
  ["", "Any"],
  ["false", "Given"],
  ["true", "Withheld"],
  ["low_confidence", "Withheld: unsure"],
  ["out_of_scope", "Withheld: out of scope"],
];
const FEEDBACK = [
  ["", "Any"],
  ["false", "None yet"],
  ["true", "Some"],
  ["right", "It was right"],
  ["wrong", "It was wrong"],
];

/** By classifier, so that they are still there after another view. @type {Map<string, Filters>} */
const remembered = new Map();

/** Sets what the log shows when it is next opened. @param {Context} context @param {Filters} filters */
export const filterLog = (context, filters) => void remembered.set(context.classifier.id, filters);

/** As a field for a local time takes it. @param {string} [time] */
function local(time) {
  const date = new Date(time ?? "");
  return time && new Date(date.getTime() - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
}

/** @param {Context} context @param {() => void} changed */
function filterForm(context, changed) {
  const given = remembered.get(context.classifier.id) ?? {};
  /** @param {string} name @param {string[][]} options */
  const select = (name, options) =>
    h(
      "select",
      { name },
      options.map(([value, text]) => h("option", { value, selected: value === given[name] }, text)),
    );
  /** @param {string} name @param {object} attributes */
  const input = (name, attributes) => h("input", { name, value: given[name], ...attributes });
  const time = (/** @type {string} */ name) => input(name, { type: "datetime-local", value: local(given[name]) });
  const labels = new Set([...withParents(labelNames(context)), ...(given.label ? [given.label] : [])]);

  /** @param {Event} event */
  function apply(event) {
    event.preventDefault();
    const values = [...new FormData(form)].map(([name, value]) => [
      name,
      value && ["since", "until"].includes(name) ? new Date(String(value)).toISOString() : value,
    ]);
    const filters = Object.fromEntries(values);
    filters.search = filters.search.trim();
    // A field also fires "change" when a click on a row takes its focus.
    if (event.type === "change" && `${query(filters)}` === `${query(remembered.get(context.classifier.id) ?? {})}`)
      return;
    filterLog(context, filters);
    changed();
  }

  const form = h(
    "form.stack.filters",
    { onsubmit: apply, onchange: apply },
    h(
      "div.row.fields",
      field("Predicted label", select("label", [["", "Any"], ...[...labels].map((name) => [name, name])])),
      field("Answer", select("abstain", ANSWERS)),
      field("Feedback", select("feedback", FEEDBACK)),
      field("Search", input("search", { type: "search", maxlength: 200 })),
      h("button", "Search"),
    ),
    h(
      "details",
      { open: ["since", "until", "version", "input_id"].some((name) => given[name]) },
      h("summary.soft", "Time, version and id"),
      h(
        "div.row.fields",
        field("From", time("since")),
        field("Until", time("until")),
        field("Version", input("version", { type: "number", min: 1 })),
        field("Your id", input("input_id", {})),
      ),
    ),
  );
  return form;
}

/** @param {Context} context */
export function logView(context) {
  const list = h("div.stack");
  const filters = () => remembered.get(context.classifier.id) ?? {};
  /** @type {(string | null)[]} */
  let cursors = [null];
  let closePicker = () => {};

  /** When the newest prediction on the first page was made. */
  let newest = "";

  async function ask() {
    await edits.saved();
    const shown = filters();
    const wanted = query({ ...shown, limit: PAGE, cursor: cursors.at(-1) });
    return { ...(await call("GET", `${context.path("predictions")}?${wanted}`)), shown };
  }

  const load = loader(list, ask, draw);

  function restart() {
    cursors = [null];
    return load();
  }

  /** @param {Filters} shown */
  async function copy(shown) {
    const before = context.classifier.texts;
    await context.change("POST", `${context.path("predictions", "texts")}?${query({ ...shown, count: COPIED })}`);
    announce(`${counted(context.classifier.texts - before, "new text")} stored.`);
  }

  /** Not those that were logged after the list was loaded. @param {Filters} shown */
  function erase(shown) {
    const until = new Date(Date.parse(newest) + MARGIN_MS).toISOString();
    return eraseLogged(context, { ...shown, until: shown.until && shown.until < until ? shown.until : until }, restart);
  }

  /** @param {{items: Logged[], next_cursor: string | null, shown: Filters}} page With the filters that it was asked with. */
  function draw({ items, next_cursor: next, shown }) {
    const [first, filtered] = [PAGE * (cursors.length - 1), query(shown).size > 0];
    if (!first) newest = items[0]?.created_at;
    if (!items.length && !first) {
      const setUp =
        !filtered && !context.classifier.log && h("a", { href: addressOf(context, "overview") }, "Turn the log on.");
      return h("p.soft", { role: "status" }, filtered ? "No prediction matches." : "Nothing is logged yet. ", setUp);
    }
    /** @param {string} title @param {(string | null)[]} to */
    const turn = (title, to) =>
      button(".small", title, async () => {
        cursors = to;
        await load();
        list.querySelector("button")?.focus();
      });
    const which = filtered ? "all that match" : "all";
    return [
      h(
        "div.row.spread",
        h("p.soft", { role: "status" }, `${first + 1} to ${first + items.length}, newest first`),
        learnSwitch(context),
      ),
      h("div.items", items.map(row)),
      h("div.row", first > 0 && turn("Newer", cursors.slice(0, -1)), next && turn("Older", [...cursors, next])),
      h(
        "p.soft",
        `Stored texts do not expire, and the classifier learns from them. Of many, about ${COPIED.toLocaleString("en")} are copied at random.`,
      ),
      h(
        "div.row.spread",
        button("", "Copy to the stored texts", () => copy(shown)),
        button(".danger", `Erase ${which}`, () => erase(shown)),
      ),
    ];
  }

  /** @param {Logged} entry */
  function row(entry) {
    const state = h("div.row.words.whole");
    const editor = h("div.stack.whole");
    const open = h("button.small", { onclick: toggle, "aria-expanded": "false" });

    function drawState() {
      const { feedback, created_at, version, input_id, text } = entry;
      const details = [
        moment(created_at),
        `version ${version}`,
        text != null && input_id != null && `id ${input_id}`,
        feedback?.author && `answered by ${feedback.author}`,
        feedback?.learned && "an example",
      ];
      const said =
        feedback &&
        (feedback.right ? "✓ right" : `${feedback.right === false ? "✗ should be" : "you said"} ${truthOf(feedback)}`);
      const kind = feedback?.right === false ? "wrong" : "strong";
      fill(
        state,
        h("span.badge", guessOf(entry)),
        said && h(`span.badge.${kind}`, said),
        h("span.soft", details.filter(Boolean).join(" · ")),
      );
      fill(open, feedback ? "Change" : "Label");
    }

    function close() {
      fill(editor);
      open.ariaExpanded = "false";
    }

    function cancel() {
      close();
      open.focus();
    }

    /** @param {Labelling} labelling */
    function choose(labelling) {
      giveFeedback(context, entry, labelling, { show: drawState, hide: drawState });
      cancel();
    }

    function toggle() {
      if (editor.hasChildNodes()) return close();
      closePicker();
      closePicker = close;
      const other = h("button", { onclick: cancel, ...shortcut("Escape") }, "Cancel", keyHint("Esc"));
      const offered = entry.feedback?.labels ?? entry.labels ?? [String(entry.label)];
      const picker = feedbackPicker(context, entry, { offered, other, choose });
      fill(editor, brieflyInert(picker));
      open.ariaExpanded = "true";
      picker.focus();
    }

    drawState();
    return h("div.logged", h("p.text", textOf(entry)), open, state, editor);
  }

  load();
  return card("Logged predictions", filterForm(context, restart), list);
}
