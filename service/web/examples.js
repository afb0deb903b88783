// Edit the examples and the labels.

import { call } from "./api.js";
import { announce, button, card, counted, field, fill, guarded, h } from "./dom.js";
import { labelsOf, typedLabelling } from "./labelling.js";

const PAGE = 25;

export async function examplesTab(context) {
  const search = h("input", { type: "search", maxlength: 200 });
  const filter = h("select");
  const list = h("div.items");
  const paging = h("div.row");
  const labels = h("div.stack");
  let cursors = [null];

  async function load() {
    const wanted = { limit: PAGE, search: search.value, label: filter.value, cursor: cursors.at(-1) };
    const query = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
    const page = await call("GET", `${context.path("examples")}?${query}`);
    fill(list, page.items.map(row), !page.items.length && h("p.soft", "No example matches. Clear the search, or add one above."));
    const turn = (title, next) => button(".small", title, () => ((cursors = next), load()));
    fill(paging, cursors.length > 1 && turn("Earlier", cursors.slice(0, -1)), page.next_cursor && turn("Later", [...cursors, page.next_cursor]));
  }

  function drawLabels() {
    const options = context.classifier.labels.map((x) => h("option", { value: x.name, selected: x.name === filter.value }, `${x.name} (${x.examples})`));
    fill(filter, h("option", { value: "" }, "All labels"), options);
    const label = context.classifier.labels.find((x) => x.name === filter.value);
    fill(labels, label ? labelEditor(context, label, reload) : h("p.soft", "Choose a label to rename, merge, describe or remove it."));
  }

  function reload() {
    drawLabels();
    cursors = [null];
    return load();
  }

  function row(example) {
    const path = context.path("examples", example.id);
    const onchange = guarded(async () => {
      await context.change("PATCH", path, typedLabelling(context.classifier, label.value));
      drawLabels();
      announce("Label saved.");
    });
    const label = h("input.small", { value: labelsOf(example), list: "labels", "aria-label": "Its label", onchange });
    async function remove() {
      await context.change("DELETE", path);
      drawLabels();
      await load();
      announce("Example removed.");
    }
    const text = h("p.text.grow", example.text, example.text_pair && h("span.soft", `\n${example.text_pair}`));
    return h("div.row", text, label, button(".small.danger", "Remove", remove));
  }

  const text = h("input", { required: true });
  const label = h("input", { list: "labels", required: !context.classifier.multi_label });
  const add = guarded(async () => {
    const example = { text: text.value, ...typedLabelling(context.classifier, label.value) };
    await context.change("POST", context.path("examples"), { examples: [example] });
    text.value = "";
    text.focus();
    await reload();
    announce("Example added.");
  });
  filter.addEventListener("change", guarded(reload));
  await reload();
  const labelTitle = context.classifier.multi_label ? "Labels, with ; between" : "Label, old or new";
  return [
    card("Add an example", h("form.row.fields", { onsubmit: add }, field("Text", text), field(labelTitle, label), h("button.primary", "Add"))),
    card("Examples and labels", h("form.row.fields", { onsubmit: guarded(reload) }, field("Show", filter), field("Search", search), h("button", "Search")), labels, list, paging),
  ];
}

function labelEditor(context, label, reload) {
  const name = h("input", { value: label.name, required: true, list: "labels" });
  const description = h("input", { value: label.description, placeholder: "What belongs here" });
  const onsubmit = guarded(async () => {
    const typed = name.value.trim();
    const merges = typed !== label.name && context.classifier.labels.some((x) => x.name === typed);
    if (merges && !confirm(`Merge “${label.name}” into “${typed}”?`)) return;
    const described = description.value !== (label.description ?? "") && { description: description.value };
    await context.change("PATCH", context.path("labels"), { label: label.name, name: typed, ...described });
    await reload();
    announce("Label saved.");
  });
  async function remove() {
    const also = context.classifier.multi_label ? "" : ` and its ${counted(label.examples, "example")}`;
    if (!confirm(`Remove “${label.name}”${also}?`)) return;
    await context.change("DELETE", `${context.path("labels")}?${new URLSearchParams({ label: label.name })}`);
    await reload();
  }
  const controls = [field("Name (use another’s to merge)", name), field("Description", description)];
  return h("form.row.fields", { onsubmit }, controls, h("button", "Save label"), button(".danger", "Remove label", remove));
}
