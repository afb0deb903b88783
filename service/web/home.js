// The list of classifiers.

import { call } from "./api.js";
import { createView } from "./create.js";
import { card, counted, h, moment, table } from "./dom.js";
import { gist } from "./shared/wording.js";

export async function homeView() {
  const found = [];
  for (let cursor = ""; cursor != null; ) {
    const page = await call("GET", `v1/classifiers?limit=1000${cursor && `&cursor=${cursor}`}`);
    found.push(...page.items);
    cursor = page.next_cursor;
  }
  if (!found.length) return createView();
  const rows = found.map((x) => [
    h("a", { href: `#/c/${x.name}` }, x.name),
    [x.status, h("p.soft", counted(x.labels.length, "label"))],
    [x.version ?? "–", x.waiting && h("p", h("span.badge.held", `${x.waiting.version} is not served`), " ", h("span.soft", gist(x.waiting.reason))), h("p.soft", moment(x.updated_at))],
  ]);
  return [
    h("div.row.spread", h("h1", "Classifiers"), h("div.row", h("a.button", { href: "#/start" }, "Start from unlabelled texts"), h("a.button.primary", { href: "#/new" }, "New classifier"))),
    card(null, table(["Name", "Status", "Version"], rows)),
  ];
}
