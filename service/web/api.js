// @ts-nocheck
// The public API, and nothing else.

import { h } from "./dom.js";
import { plainly } from "./shared/wording.js";

export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => sessionStorage.setItem("key", value),
};

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const pathOf = (name, ...parts) => ["v1/classifiers", ...[name, ...parts].map(encodeURIComponent)].join("/");

async function send(verb, path, body) {
  const headers = key.get() ? { Authorization: `Bearer ${key.get()}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(path, { method: verb, headers, body });
  } catch {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new Event("needskey"));
  const message = detail ? plainly(detail) : `The server answered ${response.status}. Try again.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function call(verb, path, body) {
  const response = await send(verb, path, body);
  return response.status === 204 ? null : response.json();
}

export function form(file, fields = {}) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null && value !== "") body.append(name, value);
  }
  body.append("file", file);
  return body;
}

/** Through fetch, since a plain link could not carry the key. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function finished(job, watch = (_job) => {}) {
  for (let delay = 100; !job.finished_at; delay = Math.min(1.5 * delay, 1000)) {
    watch(job);
    await pause(delay);
    // A job outlasts a restart of its server, so only a refusal ends the wait.
    job = await call("GET", `v1/jobs/${job.id}`).catch((error) => {
      if (error.status < 500 && error.status !== 429) throw error;
      return job;
    });
  }
  if (job.error) throw new Error(plainly(job.error));
  return job;
}
