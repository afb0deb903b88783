// Label a file, call it from code, or take it away.

import { download } from "./api.js";
import { button, card, fill, h, working } from "./dom.js";
import { edits } from "./shared/edits.js";
import { callCards } from "./use/calls.js";
import { filesCard } from "./use/files.js";

/** @import { Context } from "./shared/types.js" */

/** @param {Context} context */
export function useTab(context) {
  const { name } = context.classifier;
  const progress = h("div.stack");

  async function downloadExamples() {
    await edits.saved();
    await download(context.path("definition"), `${name}.json`);
  }

  /** Waits for unsaved edits and their build, which a download would otherwise lack. @param {string} route @param {string} filename */
  async function downloadVersion(route, filename) {
    await edits.saved();
    await context.refresh();
    if (context.classifier.status === "adapting") {
      fill(progress, working("The download starts once your latest changes are learned…"));
      await new Promise((resolve) => context.addEventListener("settled", resolve, { once: true }));
      fill(progress);
    }
    const { version, waiting, status } = context.classifier;
    const outdated = waiting || status !== "ready";
    if (outdated && !confirm(`Version ${version} answers, and lacks your latest changes. Download it anyway?`)) return;
    await download(`${context.path(route)}?version=${version}`, filename);
  }

  const downloads = h(
    "div.row",
    button("", "Download the examples", downloadExamples),
    button("", "Download the model (ONNX)", () => downloadVersion("export", `${name}.zip`)),
    button("", "Download for a notebook or server", () => downloadVersion("saved", `${name}-saved.zip`)),
  );
  return [filesCard(context), callCards(context), card("Take it with you", downloads, progress)];
}
