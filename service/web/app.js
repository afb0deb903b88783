// Which view the address shows.

import { forgetCaller, keyPrompt, mayEnter } from "./account.js";
import { activityView } from "./activity/activity.js";
import { askView } from "./ask/ask.js";
import { classifierView } from "./classifier.js";
import { createView } from "./create/create.js";
import { savedView } from "./create/saved.js";
import { button, card, failure, fill, h, working } from "./dom.js";
import { eraseView } from "./erase.js";
import { startView } from "./guide/start.js";
import { homeView } from "./home.js";
import { edits } from "./shared/edits.js";
import { may } from "./shared/role.js";
import { messageOf } from "./shared/wording.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [, section, name, tab, step] = location.hash.split("/");
  const tabsHadFocus = document.activeElement?.closest(".tabs");
  const slow = setTimeout(() => signal.aborted || fill(main, working("Loading…")), 200);
  if (main.querySelector(".key-prompt")) fill(main);
  let view;
  try {
    await edits.leaveView();
    if (!(await mayEnter())) askForKey();
    else if (section === "c") view = await classifierView(name, tab, step, signal);
    else if (section === "activity") view = await activityView(name, tab, signal);
    else if (!may("write")) view = await homeView();
    else if (section === "start") view = await startView(name);
    else if (section === "ask") view = await askView();
    else if (section === "erase") view = eraseView();
    else if (section === "saved") view = await savedView();
    else view = await (section === "new" ? createView() : homeView());
  } catch (error) {
    const ways = h("div.row", button("", "Try again", show), h("a", { href: "#/" }, "All classifiers"));
    view = card("This could not be shown", failure(messageOf(error)), ways);
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  document.title = section === "c" ? `${name} · Handful` : "Handful";
  fill(main, view);
  /** @type {HTMLElement | null} */
  const currentTab = tabsHadFocus ? main.querySelector(".tabs [aria-current]") : null;
  (currentTab ?? main).focus({ preventScroll: true });
  // A view opens at its top, unless its address names a part of it.
  const wanted = main.querySelector(".wanted");
  if (wanted) wanted.scrollIntoView();
  else scrollTo(0, 0);
}

function askForKey() {
  visit.abort();
  // Several requests may be refused in turn, and none should wipe a key that is being typed.
  if (!main.querySelector(".key-prompt")) fill(main, keyPrompt()).querySelector("input").focus();
}

main.after(edits.bar);
addEventListener("hashchange", show);
addEventListener("newkey", show);
addEventListener("needskey", () => {
  forgetCaller();
  askForKey();
});
// A file dropped beside its target would otherwise replace the page.
for (const kind of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(kind, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
show();
