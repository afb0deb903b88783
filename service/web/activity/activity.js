// The tenant's audit trail and its jobs, each as a list that can be filtered.

import { call } from "../api.js";
import { button, card, field, h, table } from "../dom.js";
import { allItems, loader, query } from "../shared/loading.js";
import { changes } from "./changes.js";
import { jobs } from "./jobs.js";

/**
 * @typedef {object} Listing
 * @property {string} title
 * @property {string} path
 * @property {string} none
 * @property {string[]} header
 * @property {(item: any, reload: () => unknown) => unknown[]} row
 * @property {() => HTMLElement[]} filters Beside those for the classifier and the author.
 * @property {(item: any) => boolean} [changing] Whether to look again soon.
 */

const PAGE = 25;
const POLL_MS = 2000;
/** @type {Record<string, Listing>} */
const LISTINGS = { changes, jobs };

/** @param {string} wanted @param {string | undefined} classifier @param {AbortSignal} signal */
export async function activityView(wanted, classifier, signal) {
  const chosen = Object.hasOwn(LISTINGS, wanted) ? wanted : "changes";
  const listing = LISTINGS[chosen];
  const list = h("div.stack");
  /** @type {(string | null)[]} */
  let cursors = [null];
  /** @type {Record<string, unknown>} */
  let filters = { classifier };
  let timer = 0;

  const ask = () => call("GET", `${listing.path}?${query({ ...filters, limit: PAGE, cursor: cursors.at(-1) })}`);
  /** @type {() => Promise<void>} */
  const load = loader(list, ask, draw);

  /** Not while the list has the focus, which drawing it again would take. */
  function lookAgain() {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || (list.querySelector("button:focus") ? lookAgain() : load()), POLL_MS);
  }

  /** @param {{items: any[], next_cursor: string | null}} page */
  function draw({ items, next_cursor: next }) {
    if (items.some((x) => listing.changing?.(x))) lookAgain();
    /** @param {string} title @param {(string | null)[]} to */
    const turn = (title, to) =>
      button(".small", title, async () => {
        cursors = to;
        await load();
        list.querySelector(".scroll")?.focus();
      });
    const rows = items.map((item) => listing.row(item, load));
    return [
      rows.length ? table(listing.header, rows) : h("p.soft", { role: "status" }, listing.none),
      h(
        "div.row",
        cursors.length > 1 && turn("Newer", cursors.slice(0, -1)),
        next && turn("Older", [...cursors, next]),
      ),
    ];
  }

  /** @param {Event} event */
  function apply(event) {
    event.preventDefault();
    filters = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
    // A date is the start of that day where the person is.
    if (filters.since) filters.since = new Date(`${filters.since}T00:00`).toISOString();
    cursors = [null];
    load();
  }

  // A field and not a menu, since the trail also names classifiers that have been deleted.
  const names = (await allItems("v1/classifiers")).map(({ name }) => h("option", { value: name }));
  const form = h(
    "form.row.fields",
    { onsubmit: apply, onchange: apply },
    field("Classifier", h("input", { name: "classifier", list: "names", value: classifier, autocomplete: "off" })),
    h("datalist", { id: "names" }, names),
    field("Author", h("input", { name: "author" })),
    listing.filters(),
    h("button", "Show"),
  );
  const links = Object.entries(LISTINGS).map(([id, { title }]) =>
    h("a", { href: `#/activity/${id}`, "aria-current": id === chosen && "page" }, title),
  );
  await load();
  return [
    h("h1", "Activity"),
    h("nav.tabs", { "aria-label": "Sections" }, links),
    h("div.activity", card(null, form, list)),
  ];
}
