// Stored texts a page at a time: filter, label and erase them.

import { call } from "../api.js";
import { button, card, counted, field, fill, guarded, h, percent } from "../dom.js";
import { edits } from "../shared/edits.js";
import { brieflyInert, keyHint, shortcut } from "../shared/keys.js";
import { describeLabelling, isSameLabelling, labelPicker, namesIn } from "../shared/label-picker.js";
import { loader, query } from "../shared/loading.js";
import { withParents } from "../shared/tree.js";
import { answer, labelNames } from "./answers.js";
import { wordsOf } from "./questions.js";

/** @import { TextPage, TextPrediction, TextReply } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */
/** @typedef {{label: string, no_label: boolean, abstain: boolean, search: string}} Filters */

const PAGE = 20;
const POLL_MS = 1500;
const COLUMNS_SHOWN = 3;
/** @type {Record<string, string>} */
const ABSTENTIONS = {
  low_confidence: "unsure",
  out_of_scope: "fits no label",
  too_long: "too long",
  non_answer: "no answer",
};

/** @param {Context} context @param {() => void} erased */
export function textBrowser(context, erased) {
  const noLabel = h("option", { value: "" }, "No label fits");
  const anyLabel = h("option", { value: "" }, "Any label");
  const label = h("select", { onchange: restart });
  const abstain = h("input", { type: "checkbox", onchange: restart });
  const search = h("input", { type: "search", maxlength: 200, oninput: () => search.value || restart() });
  const list = h("div.stack");
  /** @type {Set<string>} */
  const selected = new Set();
  const eraseSelected = button(".small.danger", "", () =>
    erase(new URLSearchParams([...selected].map((id) => ["id", id])), selected.size),
  );
  /** @type {(string | null)[]} */
  let cursors = [null];
  let closePicker = () => {};
  let timer = 0;

  function offerLabels() {
    const [names, { value }] = [withParents(labelNames(context)), label];
    if (String(names) === String([...label.options].slice(1, -1).map((x) => x.value))) return;
    const options = names.map((name) => h("option", { value: name, selected: name === value }, name));
    fill(label, anyLabel, options, noLabel);
  }

  offerLabels();
  context.addEventListener("change", offerLabels);

  /** @returns {Filters} */
  const inForm = () => ({
    label: label.value,
    no_label: noLabel.selected,
    abstain: abstain.checked,
    search: search.value.trim(),
  });
  /** The submitted filters, which a refresh uses instead of what is in the form. */
  let applied = inForm();

  async function ask() {
    await edits.saved();
    const filters = applied;
    return { ...(await find({ ...filters, limit: PAGE, cursor: cursors.at(-1), wait: "0" })), filters };
  }

  /** @param {Record<string, unknown>} wanted @returns {Promise<TextPage>} */
  const find = (wanted) => call("GET", `${context.path("texts")}?${query(wanted)}`);
  const load = loader(list, ask, draw);

  function restart() {
    [cursors, applied] = [[null], inForm()];
    return load();
  }

  /** Sent directly and not as an edit, since a retry could match other texts. @param {URLSearchParams} which @param {number} count */
  async function erase(which, count) {
    if (!confirm(`Erase ${counted(count, "stored text")} for good? Examples that were made from them stay.`)) return;
    await edits.saved();
    const reply = await context.change("DELETE", `${context.path("texts")}?${which}`);
    edits.tell(`Erased ${counted(reply.erased, "stored text")}`);
    erased();
  }

  /** They are counted afresh, since a new version may predict them otherwise. @param {Filters} filters */
  async function eraseMatching(filters) {
    const predicted = filters.label || filters.no_label || filters.abstain;
    const { total, job } = await find({ ...filters, limit: 1, wait: !predicted && "0" });
    if (job && predicted) throw new Error("The texts are still being predicted. Try again soon.");
    await erase(query(filters).size ? query(filters) : query({ all: true }), total);
  }

  function drawSelection() {
    eraseSelected.hidden = !selected.size;
    fill(eraseSelected, `Erase ${selected.size} selected`);
  }

  /** @param {TextPage & {filters: Filters}} page With the filters that it was asked with, whatever the form says by now. */
  function draw({ items, next_cursor: next, total, job, filters }) {
    selected.clear();
    drawSelection();
    /** @param {string} title @param {(string | null)[]} to */
    const turn = (title, to) =>
      button(".small", title, async () => {
        cursors = to;
        await load();
        list.querySelector("input")?.focus();
      });
    const first = PAGE * (cursors.length - 1);
    const place = items.length
      ? `${first + 1} to ${first + items.length} of ${counted(total, "text")}.`
      : "No text matches.";
    const stale = job && " The classifier’s answers are being brought up to date.";
    if (job) refreshSoon();
    return [
      h("div.row.spread.toolbar", h("p.soft", { role: "status" }, place, stale), eraseSelected),
      h("div.items", items.map(row)),
      h(
        "div.row.spread",
        h("div.row", first > 0 && turn("Earlier", cursors.slice(0, -1)), next && turn("Later", [...cursors, next])),
        total > 0 &&
          button(".small.danger", query(filters).size ? "Erase all that match" : "Erase all", () =>
            eraseMatching(filters),
          ),
      ),
    ];
  }

  /** Postponed while the list has the focus or a selection, since its rows would move. */
  function refresh() {
    if (context.signal.aborted || !list.isConnected) return;
    if (!list.querySelector(":focus, :checked, .picker")) load();
    else refreshSoon();
  }

  function refreshSoon() {
    clearTimeout(timer);
    timer = setTimeout(refresh, POLL_MS);
  }

  /** @param {TextReply} text */
  function row(text) {
    const state = h("span.row.words");
    const editor = h("div.stack.whole");
    const open = h("button.small", { onclick: toggle, "aria-expanded": "false" }, "Label");
    const onchange = () => {
      if (!selected.delete(text.id)) selected.add(text.id);
      drawSelection();
    };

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
      const before = { labelling: text.labelling, skipped: text.skipped };
      if (before.labelling && isSameLabelling(before.labelling, labelling)) return cancel();
      const showing = (/** @type {{labelling: Labelling | null, skipped: boolean}} */ now) => () =>
        fill(state, badges(Object.assign(text, now)));
      const view = { show: showing({ labelling, skipped: false }), hide: showing(before) };
      const overwrite = before.labelling ? { overwrite: true } : {}; // The person has seen that answer.
      answer(context, [{ id: text.id, ...labelling, ...overwrite }], { title: describeLabelling(labelling), ...view });
      cancel();
    }

    function toggle() {
      if (editor.hasChildNodes()) return close();
      closePicker();
      closePicker = close;
      const multi = context.classifier.multi_label;
      const others = [h("button", { onclick: cancel, ...shortcut("Escape") }, "Cancel", keyHint("Esc"))];
      const offered = multi ? namesIn(text.labelling ?? {}) : [];
      const picker = labelPicker({ names: labelNames(context), multi, offered, others, choose });
      fill(editor, brieflyInert(picker));
      open.ariaExpanded = "true";
      picker.focus();
    }

    fill(state, badges(text));
    const box = h("input", { type: "checkbox", "aria-label": `Select: ${text.text.slice(0, 60)}`, onchange });
    return h("div.stored", box, h("div", h("p.text", wordsOf(text)), state), open, editor);
  }

  context.addEventListener("settled", refresh);
  const filters = h(
    "form.row.fields",
    { onsubmit: guarded(restart) },
    field("Counted under", label),
    field("Search", search),
    h("button", "Search"),
  );
  const element = card("Stored texts", filters, h("label", abstain, "Only those it gives no answer for"), list);
  return { element, restart };
}

/** @param {TextReply} text */
function badges({ labelling, prediction, skipped, columns }) {
  const cells = Object.entries(columns).filter(([, value]) => value);
  const others = cells.slice(0, COLUMNS_SHOWN).map(([name, value]) => `${name}: ${String(value).slice(0, 40)}`);
  const said = labelling && `✓ ${namesIn(labelling).join(", ") || "none of the labels"}`;
  return [
    said ? h("span.badge.strong", said) : prediction && h("span.badge", guess(prediction)),
    skipped && !said && h("span.badge", "skipped"),
    others.length > 0 && h("span.soft", others.join(" · ")),
  ];
}

/** @param {TextPrediction} prediction */
function guess({ label, labels, confidence, abstain }) {
  if (abstain) return `no answer: ${ABSTENTIONS[abstain] ?? abstain}`;
  return labels ? labels.join(", ") || "no label" : `${label} · ${percent(confidence)}`;
}
