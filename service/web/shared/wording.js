// The server's messages are written for programmers. These are the same for a person at the page.

/** The API's fields, by the names of their controls. @type {Record<string, string>} */
const FIELDS = {
  text_column: "the text column",
  label_column: "the label column",
  pair_column: "the column of the second text",
  header_row: "the row of column names",
  label_separator: "what stands between labels",
  multi_label: "whether a text may have several labels",
  label_shares: "label shares",
  min_confidence: "the confidence threshold",
};
const FIELD = `(?:${Object.keys(FIELDS).join("|")})`;
const ROUTE = "(?:GET|POST|PUT|PATCH|DELETE) (?:/v1|…)/\\S*[^\\s.]";

/** @type {[RegExp, string][]} */
const REWRITES = [
  [/^(?:[a-z_]+(?:\[[^\]]*\])?\.?)+: /, ""],
  [new RegExp(`, or [^.,]*${ROUTE}[^.]*`, "g"), ""],
  [new RegExp(`(?<=^|\\. )[^.]*${ROUTE}[^.]*\\.? ?`, "g"), ""],
  [/ Choose (?:one )?with (?:sheet|text_column(?: and label_column)?)\./g, ""],
  [/([Ss])et header(?: to (?:true|false)(?: or false)?)?(?:, or set header_row)?\b/g, "$1et header_row"],
  [/([Ss])et (delimiter|encoding|quote)\b/g, "$1et the $2"],
  [/set promote to \uE000\d+\uE001/g, "let new versions answer at once"],
  [/^file\b/, "The file"],
];

/** Users' own words come in quotes, and are left as they are. @param {string} message */
export function plainly(message) {
  /** @type {string[]} */
  const quoted = [];
  let text = message.replace(/(?<!\w)(['"]).*?\1(?!\w)/g, (words) => `\uE000${quoted.push(words) - 1}\uE001`);
  for (const [pattern, replacement] of REWRITES) text = text.replace(pattern, replacement);
  text = text.replace(new RegExp(`\\b${FIELD}\\b`, "g"), (field) => FIELDS[field]).trim();
  text = text.charAt(0).toUpperCase() + text.slice(1);
  return text.replace(/\uE000(\d+)\uE001/g, (_, index) => quoted[index]) || "That could not be done. Try again.";
}

/** A message's first sentence, where the rest is detail. @param {string} message */
export const gist = (message) => plainly(message).split(/(?<=\.) /)[0];

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
