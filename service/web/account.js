// Who is signed in, and the prompt for a key.

import { call, key, tenantOf } from "./api.js";
import { button, card, counted, failure, field, fill, guarded, h } from "./dom.js";
import { edits } from "./shared/edits.js";
import { may, takeRole } from "./shared/role.js";

/** @import { Caller } from "openapi" */

const corner = /** @type {HTMLElement} */ (document.querySelector(".account"));
/** @type {Caller | null} */
let caller = null;
/** The tenant whose edits, files and drafts the page holds. It is kept if the key is revoked. @type {string | undefined} */
let tenant;

/** @param {Caller | null} found */
function know(found) {
  caller = found;
  tenant = found?.tenant ?? tenant;
  if (found) takeRole(found.scope);
  for (const link of document.querySelectorAll("header .writes")) link.toggleAttribute("hidden", !may("write"));
  corner.hidden = !found?.key_id;
  fill(
    corner,
    h("span.badge", { title: "Your tenant" }, found?.tenant),
    found && (found.name !== found.key_id || !may("write")) && h("span.soft", `${found.name} · ${found.scope}`),
    button(".small", "Sign out", () => startAfresh()),
  );
}

/** The reload forgets the files and texts that views hold, so the next person sees none. @param {string} [nextKey] */
function startAfresh(nextKey) {
  sessionStorage.clear();
  if (nextKey) key.set(nextKey);
  history.replaceState(null, "", "#/");
  location.reload();
}

/** What was meant for one tenant must not be sent to another. @param {string} entered */
async function signIn(entered) {
  const owner = tenant && (await tenantOf(entered));
  if (owner && owner !== tenant) {
    const warning = `That key is for “${owner}”. Discard ${counted(edits.unsent, "unsaved change")} to “${tenant}”?`;
    if (edits.pending && !confirm(warning)) return;
    edits.discard();
    return startAfresh(entered);
  }
  key.set(entered);
  forgetCaller();
  dispatchEvent(new Event("newkey"));
}

/** Whether the key may use the page. Without a valid one, it rejects. */
export async function mayEnter() {
  if (!caller) know(await call("GET", "v1/caller"));
  return may("read");
}

export const forgetCaller = () => know(null);

/** It fires "newkey" on the window when one is entered. */
export function keyPrompt() {
  const title = "A key has only letters, digits and punctuation.";
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", title, autocomplete: "off" });
  const onsubmit = guarded(() => signIn(input.value.trim()));
  const fault = caller ? "That key may only ask for predictions. Enter another." : "That key is unknown or revoked.";
  const prompt = card(
    "This server needs a key",
    h(
      "p.soft",
      "Ask whoever runs it for one with the scope “read”, “label” or “write”. It is kept until you sign out or close this tab.",
    ),
    key.get() && failure(fault),
    h("form.row.fields", { onsubmit }, field("Key", input), h("button.primary", "Continue")),
  );
  prompt.classList.add("key-prompt");
  return prompt;
}
