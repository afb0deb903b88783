// A queue of the texts most worth labelling, worked by keyboard.

import { call, form } from "./api.js";
import { button, card, counted, dropZone, fill, h, working } from "./dom.js";
import { chooser } from "./labelling.js";

const ROUND = 10;
const MAX_PASTED = 1000;

export function improveTab(context) {
  const pasted = h("textarea", { rows: 4 });
  const queue = h("div.stack", { tabindex: -1 });
  const sources = h(
    "div.columns",
    card("Bring texts that have no label", h("p.soft", "It picks those that would teach it most."), dropZone("Drop a file of texts", (file) => start(() => form(file, { count: ROUND })))),
    card("Or paste them", h("label", "One a line", pasted), h("div.row", button(".primary", "Suggest", startPasted))),
  );

  function startPasted() {
    const inputs = pasted.value.split("\n").filter((line) => line.trim());
    if (!inputs.length) throw new Error("Paste some texts first, one a line.");
    return start(() => ({ inputs: inputs.slice(0, MAX_PASTED), count: ROUND }));
  }

  async function start(body) {
    const before = [...queue.children];
    fill(queue, card(null, working("Choosing…")));
    try {
      const { suggestions } = await call("POST", context.path("suggestions"), body());
      present(suggestions, 0, 0, body);
    } catch (error) {
      fill(queue, before);
      throw error;
    }
  }

  function present(suggestions, index, saved, body) {
    const current = suggestions[index];
    sources.hidden = Boolean(current);
    if (current) {
      const { text, text_pair, prediction } = current;
      async function save(labelling) {
        await context.change("POST", context.path("examples"), { examples: [{ text, text_pair, ...labelling }] });
        present(suggestions, index + 1, saved + 1, body);
      }
      const skip = button("", ["Skip ", h("kbd", "S")], () => present(suggestions, index + 1, saved, body), { "data-key": "s" });
      fill(queue, card(`Text ${index + 1} of ${suggestions.length}`, h("p.text.quote", text), text_pair && h("p.text", text_pair), chooser(prediction, save, { keys: true }), h("div.row", skip)));
    } else if (suggestions.length) {
      const again = button(".primary", ["Another round ", h("kbd", "Enter")], () => start(body), { "data-key": "enter" });
      fill(queue, card(`${counted(saved, "example")} added`, h("div.row", again)));
    } else {
      fill(queue, card("Nothing is left to label", h("p.soft", "All these texts are examples already. Bring others.")));
    }
    queue.focus({ preventScroll: true });
  }

  queue.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input[list]") || (event.key === "Enter" && event.target !== queue);
    if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const control = [...queue.querySelectorAll("[data-key]")].find((x) => x.dataset.key === event.key.toLowerCase());
    if (!control) return;
    event.preventDefault();
    if (control.matches("input[list]")) control.focus();
    else control.click();
  });
  return [queue, sources];
}
