// A classifier's state, kept fresh while it is being built.

import { call, isPermanent, pathOf, pause } from "../api.js";
import { messageOf } from "../shared/wording.js";

/** @import { ClassifierReply, JobReply } from "openapi" */

/** @param {ClassifierReply} classifier */
const isChanging = ({ status, reading }) => status === "adapting" || Boolean(reading);

/**
 * What a tab is given. It fires "settled" when a change has been built, "change" when `classifier`
 * or `trouble` is new, and "progress" when `job` is.
 */
export class ClassifierContext extends EventTarget {
  /** The running build or reading, as last seen. @type {JobReply | null} */
  job = null;
  /** Why the build cannot be followed just now. @type {{message: string, permanent: boolean} | null} */
  trouble = null;
  #watching = false;

  /** @param {ClassifierReply} classifier @param {AbortSignal} signal */
  constructor(classifier, signal) {
    super();
    this.classifier = classifier;
    this.signal = signal;
    this.#take(classifier);
  }

  /** @param {string[]} parts */
  path(...parts) {
    return pathOf(this.classifier.name, ...parts);
  }

  /**
   * Any request that answers with the classifier. It does not wait for the build, and returns the reply.
   * @param {string} verb @param {string} path @param {object} [body] @param {Record<string, string>} [headers]
   */
  async change(verb, path, body, headers) {
    return this.#changed(await call(verb, `${path}${path.includes("?") ? "&" : "?"}wait=0`, body, undefined, headers));
  }

  /** After a request that changed the classifier, but answered with something else. */
  async refresh() {
    this.#changed(await call("GET", this.path()));
  }

  async cancel() {
    const { status, job, reading } = this.classifier;
    await call("DELETE", `v1/jobs/${status === "adapting" ? job : (reading ?? job)}`);
    this.#take(await call("GET", this.path()));
  }

  /** @param {any} reply */
  #changed(reply) {
    this.#take(reply);
    if (reply.status !== "adapting") this.dispatchEvent(new Event("settled"));
    return reply;
  }

  /** @param {ClassifierReply} classifier */
  #take(classifier) {
    const { job, status } = this.classifier;
    if (classifier.job !== job || classifier.status !== status) this.job = null;
    [this.classifier, this.trouble] = [classifier, null];
    this.dispatchEvent(new Event("change"));
    if (isChanging(classifier) && !this.#watching) this.#watch();
  }

  async #watch() {
    this.#watching = true;
    for (let delay = 300; isChanging(this.classifier); delay = Math.min(1.1 * delay, 1000)) {
      await pause(delay);
      if (this.signal.aborted) break;
      const { status, version } = this.classifier;
      await this.#look().catch((error) => {
        // A build outlasts a cut in the network and a restart of its server.
        this.trouble = { message: messageOf(error), permanent: isPermanent(error) };
        this.dispatchEvent(new Event("change"));
      });
      if (this.trouble?.permanent) break;
      // The reader may go on for minutes after a version is ready.
      const now = this.classifier;
      const built = now.status !== "adapting" && (status === "adapting" || now.version !== version);
      if (built && now.reading && !this.signal.aborted) this.dispatchEvent(new Event("settled"));
    }
    this.#watching = false;
    if (!this.signal.aborted && !this.trouble?.permanent) this.dispatchEvent(new Event("settled"));
  }

  async #look() {
    /** @type {ClassifierReply} */
    const now = await call("GET", this.path());
    const { updated_at: updated, status, job, version, reading } = this.classifier;
    if (now.updated_at < updated) return; // The reply is older than a change that we made meanwhile.
    const same = now.status === status && now.job === job && now.version === version && now.reading === reading;
    if (this.trouble || !same) this.#take(now);
    if (!isChanging(now)) return;
    const seen = await call("GET", `v1/jobs/${now.status === "adapting" ? now.job : now.reading}`);
    if (now.job === this.classifier.job) this.job = seen;
    this.dispatchEvent(new Event("progress"));
  }
}
