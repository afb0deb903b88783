// Which view the address shows.

import { key } from "./api.js";
import { classifierView } from "./classifier.js";
import { createView } from "./create.js";
import { button, card, failure, field, fill, h, working } from "./dom.js";
import { startView } from "./guide/start.js";
import { homeView } from "./home.js";
import { edits } from "./shared/edits.js";

const main = document.querySelector("main");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, section, name, tab, step] = location.hash.split("/");
  const tabsHadFocus = document.activeElement?.closest(".tabs");
  const slow = setTimeout(() => signal.aborted || fill(main, working("Loading…")), 200);
  let view;
  try {
    await edits.leaveView();
    if (section === "c") view = await classifierView(name, tab, step, signal);
    else if (section === "start") view = await startView(name);
    else view = await (section === "new" ? createView() : homeView());
  } catch (error) {
    const ways = h("div.row", button("", "Try again", show), h("a", { href: "#/" }, "All classifiers"));
    view = card("This could not be shown", failure(error.message), ways);
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  document.title = section === "c" ? `${name} · Handful` : "Handful";
  fill(main, view);
  ((tabsHadFocus && main.querySelector(".tabs [aria-current]")) || main).focus({ preventScroll: true });
}

function askForKey() {
  visit.abort();
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  function onsubmit(event) {
    event.preventDefault();
    key.set(input.value.trim());
    show();
  }
  const asking = card(
    "This server needs a key",
    h("p.soft", "Ask whoever runs it for one with the scope “write”. It is kept until you close this tab."),
    key.get() && failure("That key is unknown or revoked."),
    h("form.row.fields", { onsubmit }, field("Key", input), h("button.primary", "Continue")),
  );
  fill(main, asking);
  input.focus();
}

main.after(edits.bar);
addEventListener("hashchange", show);
addEventListener("needskey", askForKey);
// A file dropped beside its target would otherwise replace the page.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
show();
