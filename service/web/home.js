// The list of classifiers.

import { createView } from "./create/create.js";
import { card, counted, fill, h, moment } from "./dom.js";
import { allItems } from "./shared/loading.js";
import { may } from "./shared/role.js";
import { gist, worded } from "./shared/wording.js";

/** @import { ClassifierReply } from "openapi" */

const LABELS_SHOWN = 6;
const SEARCHED_FROM = 8;
const STATES = { adapting: "Learning", ready: "Ready", failed: "Build failed" };

/** @param {ClassifierReply} classifier */
function entry({ name, status, version, labels, waiting, updated_at }) {
  const names = labels.slice(0, LABELS_SHOWN).map((label) => label.name);
  const more = labels.length - names.length;
  return h(
    "li",
    h(
      "div.row",
      h("a", { href: `#/c/${name}` }, name),
      h(`span.badge.${status}`, STATES[status]),
      h("span.soft.changed", version && `Version ${version} · `, moment(updated_at)),
    ),
    h("p.soft", `${counted(labels.length, "label")}: ${names.join(", ")}`, more > 0 && ` and ${more} more`),
    waiting &&
      h("p.soft", h("span.badge.held", `${waiting.version} is not served`), " ", gist(worded(waiting.coded_reason))),
  );
}

export async function homeView() {
  /** @type {ClassifierReply[]} */
  const found = await allItems("v1/classifiers");
  if (!found.length)
    return may("write") ? createView() : card("No classifiers yet", h("p.soft", "A key that may write can make one."));
  const list = h("ul.classifiers");
  const title = "Find a classifier";
  const search = h("input", { type: "search", "aria-label": title, placeholder: title, oninput: draw });
  function draw() {
    const matching = found.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    fill(list, matching.length ? matching.map(entry) : h("li.soft", "None has such a name."));
  }
  draw();
  const ways = h(
    "div.row",
    h("a.button", { href: "#/start" }, "Start from unlabelled texts"),
    h("a.button.primary", { href: "#/new" }, "New classifier"),
  );
  return [
    h("div.row.spread", h("h1", "Classifiers"), may("write") && ways),
    card(null, found.length >= SEARCHED_FROM && search, list),
    may("write") &&
      h(
        "p.soft",
        "Asked to forget someone? ",
        h("a", { href: "#/erase" }, "Erase a person"),
        " from every classifier.",
      ),
  ];
}
