// Fill a place from the server. Only the newest answer is shown, and a failure leaves nothing stale.

import { call, finished } from "../api.js";
import { button, failure, fill, h, meter, working } from "../dom.js";
import { messageOf } from "./wording.js";

/** @import { JobReply } from "openapi" */

/**
 * @template Reply
 * @param {HTMLElement} place
 * @param {() => Promise<Reply>} ask
 * @param {(reply: Reply) => unknown} draw
 */
export function loader(place, ask, draw) {
  let newest = 0;
  return async function load() {
    const turn = ++newest;
    place.ariaBusy = "true";
    if (!place.hasChildNodes()) fill(place, working("Loading…"));
    try {
      const reply = await ask();
      if (turn === newest) fill(place, draw(reply));
    } catch (error) {
      if (turn === newest) fill(place, failure(messageOf(error)), h("div.row", button(".small", "Try again", load)));
    }
    if (turn === newest) place.ariaBusy = null;
  };
}

/**
 * Shows a job's progress in a place until it ends, or the view is left.
 * @param {HTMLElement} place
 * @param {string} title
 * @param {() => Promise<JobReply>} start
 * @param {AbortSignal} [signal]
 * @returns {Promise<JobReply>}
 */
export async function follow(place, title, start, signal) {
  const gauge = meter(title);
  fill(place, h("p.soft", { role: "status" }, `${title}…`), gauge);
  try {
    return await finished(await start(), (job) => {
      signal?.throwIfAborted();
      gauge.show(job);
    });
  } finally {
    fill(place);
  }
}

/** A query string without the values that are empty. @param {Record<string, unknown>} values */
export const query = (values) =>
  new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));

/** Every page of a list. @param {string} path @param {Record<string, string>} filters @returns {Promise<any[]>} */
export async function allItems(path, filters = {}) {
  const found = [];
  let cursor = null;
  do {
    const page = await call("GET", `${path}?${query({ ...filters, cursor, limit: 1000 })}`);
    found.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return found;
}
