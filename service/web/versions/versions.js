// A classifier's versions: which one answers, how each does on the test set, and how a new one earns its place.

import { call } from "../api.js";
import { button, card, counted, field, guarded, h } from "../dom.js";
import { countLogged } from "../monitor/erasing.js";
import { edits } from "../shared/edits.js";
import { listenForKeys } from "../shared/keys.js";
import { allItems, loader } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { comparisonCard } from "./comparison.js";
import { promotionCard } from "./promotion.js";
import { testSetCard } from "./test-set.js";
import { versionRow } from "./version-row.js";

/** @import { Report, VersionReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */
/** @import { Described } from "./version-row.js" */

/** @param {Context} context */
export async function versionsTab(context) {
  const list = h("div.stack");
  const text = h("input");
  /** @type {Map<number, Report>} */
  const reports = new Map();
  let tried = "";

  /** @param {VersionReply} version @returns {Promise<Described>} */
  async function describe(version) {
    const number = version.version;
    const report = reports.get(number) ?? (await call("GET", `${context.path("report")}?version=${number}`));
    const reply =
      tried && (await call("POST", context.path("predict"), { inputs: tried, version: number, log: false }));
    reports.set(number, report);
    return { ...version, report, answer: reply?.predictions?.[0] };
  }

  async function ask() {
    await edits.saved();
    const { items } = await call("GET", context.path("versions"));
    return Promise.all(items.map(describe));
  }

  /** @param {Described[]} versions */
  function draw(versions) {
    comparison.offer(versions);
    if (!may("write")) comparison.useTestSet(versions.filter((x) => x.test).length);
    const rows = versions.map((version) => versionRow(context, version, versions));
    return h("ul.plain.items", { "aria-label": "Versions" }, rows);
  }

  const load = loader(list, ask, draw);
  const comparison = comparisonCard(context);
  const changes = h("a", { href: `#/activity/changes/${context.classifier.name}` }, "See who changed what");
  context.addEventListener("settled", load);
  if (!may("write")) {
    await load();
    return [card("Versions", list, h("p", changes)), comparison.element];
  }
  const promotion = promotionCard(context);
  const testSet = testSetCard(context, (count) => {
    comparison.useTestSet(count);
    promotion.useTestSet(count);
    if (list.querySelector("ul")) load();
  });

  const onsubmit = guarded(() => {
    tried = text.value.trim();
    return load();
  });
  const rebuild = () => context.change("PATCH", context.path(), { model: context.classifier.model });

  async function remove() {
    const { name, texts } = context.classifier;
    const [examples, logged] = await Promise.all([
      allItems(context.path("examples")),
      countLogged(context, { all: true }),
    ]);
    const counts = { example: examples.length, "stored text": texts, "logged prediction": logged };
    const held = Object.entries(counts).map(([noun, count]) => counted(count, noun));
    if (!confirm(`Delete “${name}” with its ${held.join(", ")} and all its versions?`)) return;
    await call("DELETE", context.path());
    location.hash = "#/";
  }

  listenForKeys(context.signal);
  await load();
  return [
    card(
      "Versions",
      h(
        "p.soft",
        "Each change to the examples makes one. Old ones are removed in time, unless you keep them. Rolling back changes which answers, and leaves the examples alone.",
      ),
      list,
      h("p", changes),
      h("form.row.fields", { onsubmit }, field("Try a text on every version", text), h("button", "Try it")),
      h(
        "div.row.spread",
        h("p.soft.grow.wide", "A rebuild makes a new version from the same examples, with today’s Handful."),
        button("", "Rebuild", rebuild),
      ),
    ),
    comparison.element,
    testSet,
    promotion.element,
    card(
      null,
      h(
        "div.row.spread",
        h("p.soft", "Deleting cannot be undone."),
        button(".danger", "Delete this classifier", remove),
      ),
    ),
  ];
}
