// What the key may do, so that the page offers nothing that the server would refuse.

/** @import { Caller } from "openapi" */
/** @typedef {"read" | "label" | "write"} Need */

/** @type {Record<Caller["scope"], Need[]>} */
const INCLUDES = {
  predict: [],
  read: ["read"],
  label: ["read", "label"],
  write: ["read", "label", "write"],
  admin: ["read", "label", "write"],
};

/** @type {Need[]} */
let granted = [];

/** @param {Caller["scope"]} scope */
export function takeRole(scope) {
  granted = INCLUDES[scope];
}

/** @param {Need} need */
export const may = (need) => granted.includes(need);
