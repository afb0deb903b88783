// The public API, and nothing else.

import { h } from "./dom.js";
import { worded } from "./shared/wording.js";

/** @import { JobReply, Problem } from "openapi" */

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (/** @type {string} */ value) => sessionStorage.setItem("key", value),
};

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {string} name @param {(string | number)[]} parts */
export const pathOf = (name, ...parts) => ["v1/classifiers", ...[name, ...parts].map(encodeURIComponent)].join("/");

/** The status of a refusal. A request that got no answer has none. @param {unknown} error */
export const statusOf = (error) => (error instanceof Error && "status" in error ? Number(error.status) : undefined);

/** The coded form of a refusal. @param {unknown} error @returns {Problem | undefined} */
export const problemOf = (error) => Object(error).coded ?? undefined;

/** Whether it was refused because the answer is another person's. @param {unknown} error */
export const isAnothers = (error) => ["answered_by_another", "undo_of_another"].includes(problemOf(error)?.code ?? "");

/** Whether a retry cannot help, as it can after a network failure or an overload. @param {{status: number}} error */
export const isPermanent = ({ status }) => status < 500 && status !== 429;

/** @param {string} verb @param {string} path @param {object} [content] @param {Record<string, string>} [more] Headers. */
async function send(verb, path, content, more = {}) {
  const headers = new Headers({ ...(key.get() && { Authorization: `Bearer ${key.get()}` }), ...more });
  const body = content instanceof FormData ? content : content && JSON.stringify(content);
  if (typeof body === "string") headers.set("Content-Type", "application/json");
  const response = await fetch(path, { method: verb, headers, body }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  /** @type {Problem | null} */
  const problem = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new Event("needskey"));
  const coded = problem?.code ? { ...problem, message: problem.detail } : null;
  const message = coded ? worded(coded) : `The server answered ${response.status}. Try again.`;
  throw Object.assign(new Error(message), { status: response.status, coded });
}

/**
 * It outwaits a model's download, which `watch` is shown.
 * @param {string} verb @param {string} path @param {object} [body] @param {(download: JobReply["download"]) => unknown} [watch]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<any>}
 */
export async function call(verb, path, body, watch, headers) {
  for (;;) {
    const response = await send(verb, path, body, headers).catch((error) => {
      if (!["model_loading", "reader_loading"].includes(error.coded?.code)) throw error;
      watch?.(error.coded.params);
    });
    if (response) return response.status === 204 ? null : response.json();
    await pause(1000);
  }
}

/** Null for a key that is unknown or revoked. @param {string} candidate @returns {Promise<string | null>} */
export const tenantOf = (candidate) =>
  send("GET", "v1/caller", undefined, { Authorization: `Bearer ${candidate}` }).then(
    async (response) => (await response.json()).tenant,
    (error) => (statusOf(error) === 401 ? null : Promise.reject(error)),
  );

/** @param {Blob} file @param {Record<string, unknown>} fields */
export function form(file, fields = {}) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null && value !== "") body.append(name, String(value));
  }
  body.append("file", file);
  return body;
}

/** Through fetch, since a plain link could not carry the key. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * A job outlasts a lost connection and a restart of its server, so only a refusal ends the wait.
 * @param {JobReply} job
 * @param {(job: JobReply & {unreachable?: boolean}) => unknown} watch While the server is silent, it gets the last state, marked `unreachable`.
 */
export async function finished(job, watch = () => {}) {
  for (let delay = 100; !job.finished_at; delay = Math.min(1.5 * delay, 1000)) {
    watch(job);
    await pause(delay);
    job = await call("GET", `v1/jobs/${job.id}`).catch((error) => {
      if (isPermanent(error)) throw error;
      return { ...job, unreachable: true };
    });
  }
  if (job.coded_error) throw new Error(worded(job.coded_error));
  return job;
}
