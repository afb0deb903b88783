// An entry of the audit trail, in words.

import { field, h, moment } from "../dom.js";

/** @import { AuditReply } from "openapi" */

/** @type {Record<string, string>} */
const ACTIONS = {
  "classifier.created": "Created it",
  "classifier.replaced": "Applied a definition",
  "classifier.changed": "Changed settings",
  "classifier.deleted": "Deleted it",
  "feedback.given": "Gave feedback",
  "teacher.taught": "Kept the teacher’s answers",
  "teacher.forgotten": "Removed the teacher’s answers",
};
const KINDS = {
  "": "Anything",
  classifier: "Definitions and settings",
  examples: "Examples",
  label: "Labels",
  texts: "Stored texts",
  feedback: "Feedback",
  version: "Versions",
  erasure: "Erasures",
  job: "Jobs",
  key: "Keys",
};

const spaced = (/** @type {string} */ name) => name.replace(/[._]/g, " ");

/** @param {any} value @returns {string} */
function worded(value) {
  if (value === null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(worded).join(", ") || "none";
  if (typeof value !== "object") return typeof value === "number" ? value.toLocaleString("en") : value;
  if (String(Object.keys(value)) === "from,to") return `${worded(value.from)} → ${worded(value.to)}`;
  return Object.entries(value)
    .map(([name, x]) => `${name} ${worded(x)}`)
    .join(", ");
}

/** @param {AuditReply} entry */
function row({ created_at, author, origin, classifier, action, details }) {
  const who = { request: author ?? "No key", automatic: "Handful", operator: "The operator" }[origin];
  const title = ACTIONS[action] ?? action[0].toUpperCase() + spaced(action.slice(1));
  const facts = Object.entries(details).filter(([name, value]) => value !== 0 && name !== "job");
  return [
    moment(created_at),
    [who, origin === "automatic" && author && h("span.soft", ` for ${author}`)],
    classifier,
    [title, h("p.soft", facts.map(([name, value]) => `${spaced(name)}: ${worded(value)}`).join(" · "))],
  ];
}

function filters() {
  const kinds = Object.entries(KINDS).map(([value, title]) => h("option", { value }, title));
  return [
    field("About", h("select", { name: "action" }, kinds)),
    field("Since", h("input", { name: "since", type: "date" })),
  ];
}

const header = ["When", "Who", "Classifier", "What"];
export const changes = { title: "Changes", path: "v1/audit", none: "No change matches.", header, row, filters };
