// Who is signed in, and the prompt for a key.

import { call, key } from "./api.js";
import { button, card, failure, field, fill, h } from "./dom.js";

/** @typedef {{tenant: string, scope: string, key_id: string | null}} Caller */

const corner = /** @type {HTMLElement} */ (document.querySelector(".account"));
/** @type {Caller | null} */
let caller = null;

/** @param {Caller | null} found */
function know(found) {
  caller = found;
  corner.hidden = !found?.key_id;
  fill(corner, h("span.badge", { title: "Your tenant" }, found?.tenant), button(".small", "Sign out", signOut));
}

/** The reload forgets the files and texts that views hold, so the next person sees none. */
function signOut() {
  sessionStorage.clear();
  history.replaceState(null, "", "#/");
  location.reload();
}

/** Whether the key may do what the page does. Without a valid one, it rejects. */
export async function mayWrite() {
  if (!caller) know(await call("GET", "v1/caller"));
  return caller?.scope !== "predict";
}

export const forgetCaller = () => know(null);

/** It fires "newkey" on the window when one is entered. */
export function keyPrompt() {
  const title = "A key has only letters, digits and punctuation.";
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", title, autocomplete: "off" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    key.set(input.value.trim());
    forgetCaller();
    dispatchEvent(new Event("newkey"));
  }
  const fault = caller ? "That key may only ask for predictions. Enter another." : "That key is unknown or revoked.";
  const prompt = card(
    "This server needs a key",
    h("p.soft", "Ask whoever runs it for one with the scope “write”. It is kept until you sign out or close this tab."),
    key.get() && failure(fault),
    h("form.row.fields", { onsubmit }, field("Key", input), h("button.primary", "Continue")),
  );
  prompt.classList.add("key-prompt");
  return prompt;
}
