// A classifier in production: what its log adds up to, the review queue, and the log itself.

import { h } from "../dom.js";
import { listenForKeys } from "../shared/keys.js";
import { may } from "../shared/role.js";
import { addressOf } from "./entries.js";
import { logView } from "./log.js";
import { overview } from "./overview.js";
import { reviewView } from "./review.js";
import { teacherView } from "./teacher.js";

/** @import { Context } from "../shared/types.js" */

/** @type {Record<string, [string, (context: Context) => unknown, import("../shared/role.js").Need]>} */
const VIEWS = {
  overview: ["Overview", overview, "read"],
  review: ["Review", reviewView, "label"],
  log: ["Log", logView, "write"],
  teacher: ["Teacher", teacherView, "read"],
};

/** @param {Context} context @param {string} [wanted] */
export function monitorTab(context, wanted = "") {
  const views = Object.entries(VIEWS).filter(([, [, , need]]) => may(need));
  const first = may("label") && !may("write") ? "review" : "overview";
  const chosen = views.some(([view]) => view === wanted) ? wanted : first;
  const links = views.map(([view, [title]]) =>
    h("li", h("a", { href: addressOf(context, view), "aria-current": view === chosen && "page" }, title)),
  );
  listenForKeys(context.signal);
  return [h("nav.steps.views", { "aria-label": "Monitoring" }, h("ol", links)), VIEWS[chosen][1](context)];
}
