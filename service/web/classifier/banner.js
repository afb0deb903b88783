// What stands above every tab: the classifier's name, its build, and what needs attention.

import { questionText } from "../ask/repeated.js";
import { button, counted, failure, fill, h, meter, note } from "../dom.js";
import { offeredModels } from "../shared/model-field.js";
import { may } from "../shared/role.js";
import { gist, hasCode, worded } from "../shared/wording.js";

/** @import { ClassifierContext } from "./context.js" */

const STATUSES = { adapting: "learning", ready: "ready", failed: "failed" };

/** @param {ClassifierContext} context */
export function banner(context) {
  const element = h("div.stack.banner");
  const gauge = meter("Learning");
  gauge.classList.add("gauge");
  const cancel = button(".small", "Cancel", () => context.cancel());

  /** Once a version serves, this line keeps its height when empty, so that an edit does not shift the page. */
  function building() {
    const { classifier, trouble } = context;
    const { status, version, labels, texts, reading } = classifier;
    const doing = status === "adapting" ? "Learning" : "Reading your texts to improve";
    const learning = version
      ? `${doing}. Version ${version} answers meanwhile.`
      : `Learning from the ${labels.some((x) => x.examples) ? "examples" : "labels’ names"}${texts ? " and stored texts" : ""}.`;
    const words = h(trouble ? "p.soft.cut" : "p.soft", { role: "status" }, trouble ? "Reconnecting…" : learning);
    return h(
      version ? "div.building.slim" : "div.building",
      (status === "adapting" || Boolean(reading)) && !trouble?.permanent && [words, gauge, may("write") && cancel],
    );
  }

  /** Whether the server offers `multilingual`, which is asked only when it would help. @type {boolean | undefined} */
  let offered;

  function otherLanguage() {
    const { model, coded_warnings: warnings } = context.classifier;
    const warning = may("write") && model !== "multilingual" && warnings.find(hasCode("language_unknown"));
    if (warning && offered === undefined) {
      offered = false;
      offeredModels()
        .then((models) => {
          offered = models.some(({ name }) => name === "multilingual");
          draw();
        })
        .catch(() => {}); // The warning is still listed.
    }
    const use = () => context.change("PATCH", context.path(), { model: "multilingual" });
    return (
      warning &&
      offered &&
      h(
        "div.note.row.spread",
        h("p.grow.wide", gist(worded(warning))),
        button(".small", "Use the multilingual model", use),
      )
    );
  }

  function draw() {
    const { name, status, version, labels, question, coded_warnings: warnings } = context.classifier;
    const badges = [version && `version ${version}`, counted(labels.length, "label"), STATUSES[status]];
    const open = Boolean(element.querySelector("details")?.open);
    const summary = h("summary.soft", counted(warnings.length, "warning"));
    gauge.show(context.job);
    fill(
      element,
      h(
        "div.row",
        h("h1", name),
        badges.map((text) => text && h("span.badge", text)),
      ),
      question && h("p.soft", `It answers the question: ${questionText(question)}`),
      building(),
      notices(context),
      otherLanguage(),
      warnings.length > 0 && h("details", { open }, summary, h("div.stack", warnings.map(worded).map(note))),
    );
  }

  context.addEventListener("change", draw);
  context.addEventListener("progress", () => gauge.show(context.job));
  draw();
  return element;
}

/** @param {ClassifierContext} context */
function notices(context) {
  const { name, version, pinned, promote, waiting, model, coded_error: error } = context.classifier;
  /** @param {string} title @param {object} change */
  const setting = (title, change) =>
    may("write") && button(".small", title, () => context.change("PATCH", context.path(), change));
  const unpin = setting(promote === "always" ? "Use the latest" : "Stop holding it", { version: "latest" });
  return [
    context.trouble?.permanent && failure(context.trouble.message),
    error && [failure(`The last build did not finish. ${worded(error)}`), h("div.row", setting("Rebuild", { model }))],
    pinned && h("div.note.row.spread", `Held at version ${version}: changes are built, but not used.`, unpin),
    waiting &&
      !(pinned && promote === "always") &&
      h(
        "div.note.row.spread",
        { role: "status" },
        h("p.grow.wide", h("strong", `Version ${waiting.version} is not served. `), gist(worded(waiting.coded_reason))),
        h("a.button.small", { href: `#/c/${name}/versions` }, "See the versions"),
      ),
  ];
}
