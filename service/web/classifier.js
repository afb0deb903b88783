// One classifier: its state, kept fresh while it adapts, above the chosen tab.

import { call, pathOf, pause } from "./api.js";
import { button, counted, failure, fill, h, meter, note } from "./dom.js";
import { examplesTab } from "./examples.js";
import { guideTab } from "./guide/guide.js";
import { improveTab } from "./improve.js";
import { monitorTab } from "./monitor/monitor.js";
import { gist, plainly } from "./shared/wording.js";
import { tryTab } from "./try.js";
import { understandTab } from "./understand.js";
import { useTab } from "./use.js";
import { versionsTab } from "./versions/versions.js";

const TABS = {
  try: ["Try", tryTab],
  understand: ["Understand", understandTab],
  improve: ["Improve", improveTab],
  guide: ["Texts", guideTab],
  examples: ["Examples", examplesTab],
  versions: ["Versions", versionsTab],
  use: ["Use", useTab],
  monitor: ["Monitor", monitorTab],
};

/** What a tab is given. It fires "settled" when a change has been built. */
class Context extends EventTarget {
  #watching = false;
  #meter = meter("Learning");

  constructor(classifier, signal) {
    super();
    Object.assign(this, { signal, banner: h("div.stack"), labelList: h("datalist", { id: "labels" }) });
    this.#take(classifier);
  }

  path(...parts) {
    return pathOf(this.classifier.name, ...parts);
  }

  /** Any request that answers with the classifier. It does not wait for the build. */
  async change(verb, path, body) {
    this.#take(await call(verb, `${path}${path.includes("?") ? "&" : "?"}wait=0`, body));
    if (this.classifier.status !== "adapting") this.dispatchEvent(new Event("settled"));
  }

  /** After a request that changed the classifier, but answered with something else. */
  refresh() {
    return this.change("GET", this.path());
  }

  async #cancel() {
    await call("DELETE", `v1/jobs/${this.classifier.job}`);
    this.#take(await call("GET", this.path()));
  }

  #take(classifier) {
    if (classifier.job !== this.classifier?.job) this.#meter.show(null);
    this.classifier = classifier;
    fill(this.labelList, classifier.labels.map((label) => h("option", { value: label.name })));
    fill(this.banner, this.#describe(classifier));
    if (classifier.status === "adapting" && !this.#watching) this.#watch();
  }

  async #watch() {
    this.#watching = true;
    let failing = false;
    for (let delay = 300; this.classifier.status === "adapting"; delay = Math.min(1.1 * delay, 1000)) {
      await pause(delay);
      if (this.signal.aborted) return;
      try {
        const now = await call("GET", this.path());
        const older = now.updated_at < this.classifier.updated_at; // It crossed a change of ours.
        if (!older && (failing || now.status !== "adapting" || now.job !== this.classifier.job || now.version !== this.classifier.version)) this.#take(now);
        failing = false;
        if (now.status === "adapting") this.#meter.show(await call("GET", `v1/jobs/${now.job}`));
      } catch (error) {
        failing = true;
        fill(this.banner, this.#describe(this.classifier), failure(error.message));
        if (error.status === 404) return;
        await pause(3000);
      }
    }
    this.#watching = false;
    if (!this.signal.aborted) this.dispatchEvent(new Event("settled"));
  }

  #describe({ name, status, version, pinned, promote, waiting, model, labels, texts, warnings, error }) {
    const badges = [version && `version ${version}`, counted(labels.length, "label"), status];
    const unpin = () => this.change("PATCH", this.path(), { version: "latest" });
    const meanwhile = version ? ` Version ${version} answers meanwhile.` : "";
    const rebuild = button(".small", "Rebuild", () => this.change("PATCH", this.path(), { model }));
    return [
      h("div.row", h("h1", name), badges.map((text) => text && h("span.badge", text))),
      status === "adapting" && h(
        "div.stack.building",
        h("div.row.spread", h("p.soft", { role: "status" }, `Learning from the examples${texts ? " and stored texts" : ""}.${meanwhile}`), button(".small", "Cancel", () => this.#cancel())),
        this.#meter,
      ),
      error && [failure(`The last build did not finish. ${error}`), h("div.row", rebuild)],
      pinned && h("div.note.row.spread", `Held at version ${version}: changes are built, but not used.`, button(".small", promote === "always" ? "Use the latest" : "Stop holding it", unpin)),
      waiting && !(pinned && promote === "always") && h(
        "div.note.row.spread",
        { role: "status" },
        h("p.grow.wide", h("strong", `Version ${waiting.version} is not served. `), gist(waiting.reason)),
        h("a.button.small", { href: `#/c/${name}/versions` }, "See the versions"),
      ),
      warnings.length > 0 && h("details", h("summary.soft", counted(warnings.length, "warning")), h("div.stack", warnings.map(plainly).map(note))),
    ];
  }
}

export async function classifierView(name, chosen, step, signal) {
  const context = new Context(await call("GET", pathOf(name)), signal);
  const tab = Object.hasOwn(TABS, chosen) ? chosen : "try";
  const body = h("div.stack");
  async function open() {
    if (context.classifier.version || tab === "examples" || tab === "guide") return fill(body, await TABS[tab][1](context, step));
    const retry = () => open().catch((error) => fill(body, failure(error.message)));
    context.addEventListener("settled", retry, { once: true });
    fill(body, context.classifier.error && h("p.soft", "Mend the examples, and it is built again."));
  }
  await open();
  const links = Object.entries(TABS).map(([id, [title]]) =>
    h("a", { href: `#/c/${name}/${id}`, "aria-current": id === tab && "page" }, title),
  );
  return [context.banner, h("nav.tabs", { "aria-label": "Sections" }, links), body, context.labelList];
}
