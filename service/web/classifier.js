// One classifier: its banner, above the chosen tab.

import { call, pathOf } from "./api.js";
import { banner } from "./classifier/banner.js";
import { ClassifierContext } from "./classifier/context.js";
import { nextStepCard } from "./classifier/next-step.js";
import { failure, fill, h } from "./dom.js";
import { examplesTab } from "./editing/examples.js";
import { improveTab } from "./editing/improve.js";
import { tryTab } from "./editing/try.js";
import { guideTab } from "./guide/guide.js";
import { monitorTab } from "./monitor/monitor.js";
import { edits } from "./shared/edits.js";
import { may } from "./shared/role.js";
import { understandTab } from "./understand.js";
import { useTab } from "./use.js";
import { versionsTab } from "./versions/versions.js";

/** @import { Context } from "./shared/types.js" */

/** @type {Record<string, [string, (context: Context, step?: string) => any]>} */
const TABS = {
  try: ["Try", tryTab],
  understand: ["Understand", understandTab],
  improve: ["Improve", improveTab],
  guide: ["Texts", guideTab],
  examples: ["Examples", examplesTab],
  versions: ["Versions", versionsTab],
  use: ["Use", useTab],
  monitor: ["Monitor", monitorTab],
};

/** The tabs that have something for a key that may not write. */
const FIGURES = ["understand", "guide", "versions", "monitor"];

/** @param {Context} context */
function firstTab({ classifier: { texts, log } }) {
  if (may("write")) return "try";
  if (may("label") && (texts || log)) return texts ? "guide" : "monitor";
  return "understand";
}

/** @param {Context} context */
function withoutVersion({ classifier: { name, error } }) {
  if (!error) return "This opens when the first version is ready. You can leave, and come back later.";
  if (!may("write")) return "It has no version yet. Ask someone whose key may write to rebuild it.";
  return [
    "It has no version yet. Rebuild it, or ",
    h("a", { href: `#/c/${name}/examples` }, "change its examples"),
    ".",
  ];
}

/** @param {string} name @param {string} chosen @param {string | undefined} step @param {AbortSignal} signal */
export async function classifierView(name, chosen, step, signal) {
  const context = new ClassifierContext(await call("GET", pathOf(name)), signal);
  const tabs = Object.entries(TABS).filter(([id]) => may("write") || FIGURES.includes(id));
  const tab = tabs.some(([id]) => id === chosen) ? chosen : firstTab(context);
  // A labeller opens on a queue, which is the next step itself.
  const opening = tab === "try" || (tab === "understand" && !may("write"));
  const body = h("div.stack");

  async function open() {
    const { version } = context.classifier;
    if (version || tab === "examples" || tab === "guide") {
      return fill(body, version && opening && nextStepCard(context), await TABS[tab][1](context, step));
    }
    const retry = () => open().catch((error) => fill(body, failure(error.message)));
    context.addEventListener("settled", retry, { once: true });
    return fill(body, h("p.soft", withoutVersion(context)));
  }

  // An edit that failed in an earlier view, as at a key prompt, reports to that view when it is sent again.
  if (edits.pending) edits.addEventListener("saved", () => context.refresh().catch(() => {}), { once: true, signal });
  await open();
  const links = tabs.map(([id, [title]]) =>
    h("a", { href: `#/c/${name}/${id}`, "aria-current": id === tab && "page" }, title),
  );
  return [banner(context), h("nav.tabs", { "aria-label": "Sections" }, links), body];
}
