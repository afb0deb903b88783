// The stored test set, which every version is scored on and none learns from.

import { call } from "../api.js";
import { announce, button, card, counted, fill, h, note, working } from "../dom.js";
import { FilePicker } from "../shared/file-picker.js";
import { follow, loader } from "../shared/loading.js";
import { worded } from "../shared/wording.js";

/** @import { StoredTestSetReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** By classifier, so that a chosen file is still there after another tab. @type {Map<string, FilePicker>} */
const pickers = new Map();

/** @param {Context} context @param {(count: number) => void} scored Called whenever the scores may have changed. */
export function testSetCard(context, scored) {
  const { id, name, multi_label } = context.classifier;
  const picker =
    pickers.get(id) ?? new FilePicker("Drop a file of texts and their right labels", { multi_label }, name);
  pickers.set(id, picker);
  const path = context.path("test-set");
  const [state, actions, progress, scoring] = [h("div.stack"), h("div.row"), h("div.stack"), h("div.stack")];
  let stored = 0;

  /** @returns {Promise<StoredTestSetReply>} */
  async function ask() {
    const found = await call("GET", `${path}?limit=1`);
    if (!found.job) return found;
    fill(state, scoring);
    await follow(scoring, "Scoring the versions", () => call("GET", `v1/jobs/${found.job}`), context.signal);
    await context.refresh(); // The scores may have released a version, or held one back.
    return call("GET", `${path}?limit=1`);
  }

  /** @param {StoredTestSetReply} testSet */
  function draw({ count, coded_warnings: warnings }) {
    stored = count;
    offer();
    scored(count);
    if (!count) return h("p", "None is stored. With one, you can tell whether a new version is better.");
    return [
      h(
        "div.row.spread",
        h("p", h("strong", counted(count, "test example")), " stored."),
        button(".small.danger", "Remove the test set", remove),
      ),
      warnings.map(worded).map(note),
    ];
  }

  const load = loader(state, ask, draw);

  async function store() {
    const file = picker.chosen;
    if (
      !file ||
      (stored && !confirm(`Replace the ${counted(stored, "test example")} and every version’s score on them?`))
    )
      return;
    fill(progress, working(`Uploading ${file.name}…`));
    const { count } = await call("PUT", `${path}?wait=0`, file.form()).finally(() => fill(progress));
    if (picker.chosen === file) picker.clear();
    announce(`${counted(count, "test example")} stored.`);
    await load();
  }

  async function remove() {
    if (!confirm(`Remove the ${counted(stored, "test example")} and every version’s score on them?`)) return;
    await call("DELETE", path);
    await load();
  }

  const submit = button(".primary", "", store);
  function offer() {
    fill(submit, stored ? "Replace the test set" : "Store as the test set");
    submit.hidden = actions.hidden = !picker.chosen;
  }

  actions.append(submit);
  picker.addEventListener("change", offer, { signal: context.signal });
  // A new version may overlap it, or be scored only after its build.
  context.addEventListener("settled", load);
  offer();
  load();
  const about = "Every version is scored on these examples, and none learns from them. A few hundred make a fair test.";
  return card("Test set", h("p.soft", about), state, picker.element, actions, progress);
}
