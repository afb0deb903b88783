// Change which version answers.

import { call } from "../api.js";
import { announce, button } from "../dom.js";

/** @import { Context } from "../shared/types.js" */

/** @param {Context} context @param {number} number @param {string} kind */
export function serveButton(context, number, kind) {
  const back = number < (context.classifier.version ?? 0);
  async function serve() {
    await call("POST", context.path("promote"), { version: number });
    await context.refresh();
    announce(`Version ${number} now answers.`);
  }
  const name = back ? `Roll back to version ${number}` : `Promote version ${number}`;
  return button(kind, back ? "Roll back" : "Promote", serve, { "aria-label": name });
}
