// Edit the examples and the labels.

import { call } from "../api.js";
import { button, card, field, fill, guarded, h } from "../dom.js";
import { edits } from "../shared/edits.js";
import { listenForKeys } from "../shared/keys.js";
import { loader, query } from "../shared/loading.js";
import { within, withParents } from "../shared/tree.js";
import { exampleRow } from "./example-row.js";
import { labelEditor } from "./label-editor.js";
import { inputsFor, pickerFor, remembered } from "./parts.js";
import { currentLabels, labelText } from "./saving.js";

/** @import { ExampleReply } from "openapi" */
/** @import { Context, Labelling } from "../shared/types.js" */

const PAGE = 25;
const SOURCES = { "": "Anyone", definition: "A definition", person: "A person", teacher: "The teacher" };

const draftOf = remembered((_, classifier) => ({
  fields: inputsFor(classifier, "Type or paste a text, then choose its label"),
  choice: { ticked: /** @type {Set<string>} */ (new Set()), typed: "" },
}));

/** @param {Context} context */
export async function examplesTab(context) {
  const search = h("input", { type: "search", maxlength: 200 });
  const filter = h("select", { onchange: () => showLabel(filter.value) });
  const sources = Object.entries(SOURCES).map(([value, title]) => h("option", { value }, title));
  const source = h("select", { onchange: () => showLabel(filter.value) }, sources);
  const [editor, list] = [h("div.stack"), h("div.stack")];
  /** @type {(string | null)[]} */
  let cursors = [null];
  /** The submitted search, which a reload uses instead of what is in the field. */
  let searched = "";

  const load = loader(
    list,
    () => {
      if (edits.pending) reload();
      const wanted = {
        limit: PAGE,
        search: searched,
        label: filter.value,
        source: source.value,
        cursor: cursors.at(-1),
      };
      return call("GET", `${context.path("examples")}?${query(wanted)}`);
    },
    (/** @type {{items: ExampleReply[], next_cursor: string | null}} */ { items, next_cursor: next }) => {
      if (items.some((example) => example.text_pair)) draftOf(context).fields.showPair();
      const rows = items.map((example) => exampleRow(context, example, reload));
      const none = searched ? "No example holds these words." : "There is no example here yet. Add one above.";
      return [
        rows.length ? h("ul.items.plain", { "aria-label": "Examples" }, rows) : h("p.soft", none),
        h(
          "div.row",
          cursors.length > 1 && turn("Earlier", cursors.slice(0, -1)),
          next && turn("Later", [...cursors, next]),
        ),
      ];
    },
  );

  /** @param {string} title @param {(string | null)[]} to */
  function turn(title, to) {
    return button(".small", title, async () => {
      cursors = to;
      await load();
      browsing.scrollIntoView();
    });
  }

  async function reload() {
    await edits.saved();
    if (!context.signal.aborted) load();
  }

  /** @param {string} chosen */
  function drawFilter(chosen) {
    const { labels: own, ordered } = context.classifier;
    const names = own.map((x) => x.name);
    const labels = (ordered ? names : withParents(names)).map((name) => ({
      description: null,
      ...own.find((x) => x.name === name),
      name,
      examples: own.reduce(
        (sum, x) => sum + (x.name === name || (within(x.name, name) && !ordered) ? x.examples : 0),
        0,
      ),
    }));
    const options = labels.map((x) =>
      h("option", { value: x.name, selected: x.name === chosen }, `${x.name} (${x.examples})`),
    );
    fill(filter, h("option", { value: "" }, "All labels"), options);
    return labels.find((x) => x.name === chosen);
  }

  /** @param {string} name */
  function showLabel(name) {
    const label = drawFilter(name);
    const hint = h("p.soft", "Choose a label to rename, merge, describe or remove it.");
    fill(editor, label ? labelEditor(context, label, follow) : hint);
    [cursors, searched] = [[null], search.value.trim()];
    return load();
  }

  /** Until a rename is saved, choosing the old name would create that label again. @param {string} name */
  async function follow(name) {
    const turn = ++following;
    view.inert = true;
    await edits.saved();
    if (turn !== following || context.signal.aborted) return;
    await showLabel(name);
    view.inert = false;
  }

  function recount() {
    const chosen = filter.value;
    if (!drawFilter(chosen) && chosen && !view.inert) showLabel("");
  }

  let following = 0;
  const onsubmit = guarded(() => showLabel(filter.value));
  const finding = h(
    "form.row.fields",
    { onsubmit },
    field("Show", filter),
    field("Given by", source),
    field("Search", search),
    h("button", "Search"),
  );
  const browsing = card("Examples and labels", finding, editor, list);
  const view = h("div.stack.examples", addingCard(context, reload), browsing);
  // A picker that closes moves the rows, so the second half of a double click would hit another.
  list.addEventListener(
    "click",
    (/** @type {MouseEvent} */ event) => event.detail > 1 && event.stopPropagation(),
    true,
  );
  edits.addEventListener("saved", recount, { signal: context.signal });
  context.addEventListener("settled", recount);
  listenForKeys(context.signal);
  await showLabel("");
  return view;
}

/** @param {Context} context @param {() => void} reload */
function addingCard(context, reload) {
  const { fields, choice } = draftOf(context);
  const place = h("div.stack");
  const hint = h("p.soft", context.classifier.multi_label ? "Tick its labels." : "Choose its label to add it.");
  let offered = "";

  function draw() {
    const labels = fields.words.text && JSON.stringify(currentLabels(context));
    if (labels === offered) return;
    offered = labels;
    fill(
      place,
      labels && [hint, pickerFor(context, { keys: false, draft: choice, saveTitle: "Add the example", choose })],
    );
  }

  /** @param {Labelling} labelling */
  function choose(labelling) {
    const { words } = fields;
    fields.words = { text: "", text_pair: null };
    choice.ticked.clear();
    choice.typed = "";
    function hide() {
      if (!fields.words.text) fields.words = words;
      draw();
      reload();
    }
    labelText(context, words, labelling, { show: reload, hide });
    draw();
    fields.first.focus();
  }

  fields.element.oninput = draw;
  fields.onEnter(() => place.querySelector("input[type=search]")?.focus());
  edits.addEventListener("saved", draw, { signal: context.signal });
  draw();
  return card(null, h("div.row.spread", h("h2", "Add an example"), fields.pairButton), fields.element, place);
}
