// One version in the list: what changed, how good it is, and what can be done with it.

import { call } from "../api.js";
import { intervalBar } from "../charts.js";
import { counted, h, moment, percent } from "../dom.js";
import { guessOf } from "../monitor/entries.js";
import { edits } from "../shared/edits.js";
import { may } from "../shared/role.js";
import { worded } from "../shared/wording.js";
import { serveButton } from "./serving.js";

/** @import { Estimate, Prediction, Report, VersionReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */
/** @typedef {VersionReply & {report: Report, answer?: Prediction}} Described */

const CHANGES_SHOWN = 4;

/** @param {Context} context @param {Described} version @param {Described[]} versions The newest first. */
export function versionRow(context, version, versions) {
  const { version: number, serving, coded_held: held, report, test, answer } = version;
  const badges = [serving && h("span.badge.strong", "answering"), held && h("span.badge.held", "not served")];
  const changed = changes(version, versions.find((x) => x.version < number) ?? version);
  return h(
    "li.version",
    h(
      "div",
      h(
        "div.row.words",
        h("h3", `Version ${number}`),
        badges,
        version.author && h("span.soft", `by ${version.author}`),
      ),
      h("p.soft", `${moment(version.created_at)} · ${counted(version.examples, "example")}`),
      h("p.soft", changed),
    ),
    score(
      context.classifier.multi_label ? "Estimated F1" : "Estimated accuracy",
      report.plain_accuracy ?? report.accuracy,
    ),
    versions.some((x) => x.test) ? score("Test set", test?.plain_accuracy) : h("div"),
    h(
      "div.row.actions",
      may("write") && [keepSwitch(context, version), !serving && serveButton(context, number, ".small")],
    ),
    held && h("p.soft.whole", worded(held)),
    answer && h("p.whole", h("span.soft", "Its answer: "), h("span.badge", guessOf(answer))),
  );
}

/** @param {string} title @param {Estimate | null} [estimate] */
function score(title, estimate) {
  const figure = estimate ? h("strong", percent(estimate.value)) : h("span.soft", "untested");
  return h("div.score", h("p", h("span.soft", `${title} `), figure), estimate && intervalBar(estimate));
}

/** @param {Context} context @param {VersionReply} version */
function keepSwitch(context, { version, kept }) {
  const save = (/** @type {boolean} */ kept) => call("PATCH", context.path("versions", `${version}`), { kept });
  function onchange() {
    const { checked } = box;
    edits.make({
      title: checked ? `Version ${version} is kept` : `Version ${version} is no longer kept`,
      send: () => save(checked),
      takeBack: () => save(!checked),
      show: () => Object.assign(box, { checked }),
      hide: () => Object.assign(box, { checked: !checked }),
    });
  }
  const box = h("input", { type: "checkbox", checked: kept, "aria-label": `Keep version ${version}`, onchange });
  return h("label", box, "Keep");
}

/** @param {VersionReply} version @param {VersionReply} earlier */
function changes(version, earlier) {
  const [now, before] = [version, earlier].map((x) => new Map(x.labels.map((label) => [label.name, label.examples])));
  const found = [...new Set([...now.keys(), ...before.keys()])].flatMap((name) => {
    const change = (now.get(name) ?? 0) - (before.get(name) ?? 0);
    return change ? `${change > 0 ? "+" : "−"}${Math.abs(change)} ${name}` : [];
  });
  return [...found.slice(0, CHANGES_SHOWN), ...(found.length > CHANGES_SHOWN ? ["…"] : [])].join(", ");
}
