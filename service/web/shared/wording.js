// Word the server's problems and warnings from their codes and parameters.

import { SENTENCES } from "./sentences.js";

/** @import { Code, Coded } from "openapi" */

const LISTED = 10;

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {any} value A parameter. @returns {string} */
function spelled(value) {
  if (typeof value === "number") return value.toLocaleString("en");
  if (Array.isArray(value)) return value.map(spelled).join(" ");
  if (value?.code) return worded(value);
  if (value?.rule) return `${capitalised(value.reason)}.`; // A field that failed validation.
  if (value?.unit) return `${value.file}, ${value.unit} ${value.number}`; // A place in a file.
  return String(value);
}

/** @param {unknown} value */
function quoted(value) {
  const names = [value].flat().map((name) => `'${name}'`);
  return names.slice(0, LISTED).join(", ") + (names.length > LISTED ? "…" : "");
}

/** @param {Coded} coded */
export function worded({ code, params, message }) {
  const sentence = SENTENCES[/** @type {Code} */ (code)];
  const text = sentence?.replace(/\{(\w+)(!r)?\}/g, (_, name, quote) => (quote ? quoted : spelled)(params[name]));
  // A person sees the control at fault, and needs no name of a field. The server calls an upload "file".
  const field = `${params.field ?? "file"}: `;
  const own = text ?? (message.startsWith(field) ? message.slice(field.length) : message);
  return capitalised(own.startsWith("file") ? `the ${own}` : own);
}

/** @param {Code[]} codes @returns {(coded: Coded) => boolean} */
export const hasCode =
  (...codes) =>
  ({ code }) =>
    codes.some((wanted) => wanted === code);

/** A file's warnings, but for those that name the columns that its preview shows. @param {Coded[]} warnings */
export const fileWarnings = (warnings) =>
  warnings.filter((x) => !hasCode("columns_guessed", "text_columns_guessed")(x)).map(worded);

/** The first sentence, where the rest is detail. @param {string} text */
export const gist = (text) => text.split(/(?<=\.) /)[0];

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
