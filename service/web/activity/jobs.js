// A job in the list: what it is, how far it has come, and what can be done with it.

import { call, download } from "../api.js";
import { button, field, h, moment, percent } from "../dom.js";
import { may } from "../shared/role.js";
import { worded } from "../shared/wording.js";

/** @import { JobReply } from "openapi" */

/** @type {Record<string, string>} */
const KINDS = {
  build: "Building a version",
  batch: "Labelling a file",
  cross_validation: "Measuring accuracy",
  erasure: "Erasing a person",
  reading: "Reading texts",
  teaching: "Asking the teacher",
  test_set: "Scoring versions",
  texts: "Predicting stored texts",
  topics: "Finding topics",
};
const STATUSES = { queued: "Waiting", running: "Running", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" };

/** @param {JobReply} job @param {() => unknown} reload */
function row(
  { id, kind, classifier, versions, status, progress, author, created_at, finished_at, coded_error },
  reload,
) {
  const cancel = () => call("DELETE", `v1/jobs/${id}`).finally(reload);
  const save = () => download(`v1/jobs/${id}/result`, `${classifier}-labelled.csv`);
  // The server calls it cancelled, but the page removes each download of stored texts once it is done.
  const state = coded_error?.code === "result_deleted" ? "Its file was removed" : STATUSES[status];
  const actions = [
    !finished_at && button(".small", "Cancel", cancel),
    kind === "batch" && status === "succeeded" && button(".small", "Download CSV", save),
  ];
  return [
    moment(created_at),
    author,
    versions ? Object.keys(versions).join(", ") : classifier,
    KINDS[kind] ?? kind,
    [
      h("div.row", state, status === "running" && `, ${percent(progress)}`, may("write") && actions),
      status === "failed" && coded_error && h("p.soft", worded(coded_error)),
    ],
  ];
}

/** @param {string} name @param {Record<string, string>} titles */
function select(name, titles) {
  const options = Object.entries({ "": "Any", ...titles }).map(([value, title]) => h("option", { value }, title));
  return h("select", { name }, options);
}

export const jobs = {
  title: "Jobs",
  path: "v1/jobs",
  none: "No job matches. Finished ones are kept only for a while.",
  header: ["Started", "Who", "Classifier", "What", "State"],
  row,
  filters: () => [field("Kind", select("kind", KINDS)), field("State", select("status", STATUSES))],
  changing: (/** @type {JobReply} */ job) => !job.finished_at,
};
