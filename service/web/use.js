// Label a file, call it from code, or take it away.

import { call, download, finished, form, key } from "./api.js";
import { announce, button, card, counted, dropZone, field, fill, h, note, working } from "./dom.js";

export function useTab(context) {
  const { name } = context.classifier;
  const status = h("div.stack");
  const column = h("input", { placeholder: "worked out, if left empty" });
  // A job goes on when the tab is left, so it is looked up again on return.
  const memory = `batch ${context.classifier.id}`;

  async function follow(started, filename) {
    const progress = h("progress", { max: started.total, "aria-label": "Rows labelled" });
    const words = h("p.soft");
    fill(status, h("strong", filename), progress, h("div.row.spread", words, button(".small", "Cancel", () => call("DELETE", `v1/jobs/${started.id}`))));
    const job = await finished(started, ({ done, total, seconds_left }) => {
      context.signal.throwIfAborted();
      progress.value = done;
      const left = seconds_left > 90 ? `${Math.round(seconds_left / 60)} min` : `${Math.ceil(seconds_left)} s`;
      fill(words, `${done.toLocaleString("en")} of ${counted(total, "row")}`, seconds_left != null && `, about ${left} left`);
    });
    const save = (kind, title, format) =>
      button(kind, title, () => download(`v1/jobs/${job.id}/result?format=${format}`, `${filename.replace(/\.[^.]*$/, "")}-labelled.${format}`));
    fill(status, h("p", h("strong", filename), `: ${counted(job.total, "row")} labelled.`), job.warnings.map(note), h("div.row", save(".primary", "Download CSV", "csv"), save("", "Download Excel", "xlsx")));
  }

  async function label(file) {
    fill(status, working("Uploading…"));
    try {
      const job = await call("POST", context.path("batches"), form(file, { text_column: column.value }));
      sessionStorage.setItem(memory, JSON.stringify([job.id, file.name]));
      await follow(job, file.name);
    } catch (error) {
      fill(status);
      throw error;
    }
  }

  const [jobId, filename] = JSON.parse(sessionStorage.getItem(memory) ?? "[]");
  if (jobId) call("GET", `v1/jobs/${jobId}`).then((job) => follow(job, filename)).catch(() => fill(status));

  const base = new URL(".", location).href.replace(/\/$/, "");
  const authorisation = key.get() ? `  -H "Authorization: Bearer $HANDFUL_API_KEY" \\\n` : "";
  const curl = `curl ${base}/${context.path("predict")} \\\n${authorisation}  -H 'Content-Type: application/json' \\\n  -d '{"inputs": ["Your text"]}'`;
  const python = `from handful.client import Client\n\nclient = Client("${base}")${key.get() ? "  # reads HANDFUL_API_KEY" : ""}\n[answer] = client.predict("${name}", "Your text")\nprint(answer.label, answer.abstain)`;
  return [
    card("Label a file", h("p.soft", "Every row and column is kept, and the label, confidence and any abstention are added."), dropZone("Drop a file of texts", label), h("div.row", field("Text column", column)), status),
    h("div.columns", snippet("curl", curl), snippet("Python", python)),
    card("Take it with you", h("div.row", button("", "Download the examples", () => download(context.path("definition"), `${name}.json`)), button("", "Download the model (ONNX)", () => download(context.path("export"), `${name}.zip`)))),
  ];
}

function snippet(title, code) {
  const shown = h("pre", code);
  async function copy() {
    if (navigator.clipboard) await navigator.clipboard.writeText(code);
    else getSelection().selectAllChildren(shown); // Plain HTTP has no clipboard.
    announce(navigator.clipboard ? "Copied." : "Selected: press Ctrl+C to copy.");
  }
  return card(null, h("div.row.spread", h("h2", title), button(".small", "Copy", copy, { "aria-label": `Copy the ${title} call` })), shown);
}
