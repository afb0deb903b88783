// Label a file, call it from code, or take it away.

import { download } from "./api.js";
import { button, card, h } from "./dom.js";
import { callCards } from "./use/calls.js";
import { filesCard } from "./use/files.js";

/** @param {import("./shared/types.js").Context} context */
export function useTab(context) {
  const { name } = context.classifier;
  const downloads = h(
    "div.row",
    button("", "Download the examples", () => download(context.path("definition"), `${name}.json`)),
    button("", "Download the model (ONNX)", () => download(context.path("export"), `${name}.zip`)),
    button("", "Download for a notebook or server", () => download(context.path("saved"), `${name}-saved.zip`)),
  );
  return [filesCard(context), callCards(context), card("Take it with you", downloads)];
}
