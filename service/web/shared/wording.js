// The server's messages are written for programmers. These are the same for a person at the page.

/** The API's fields, by the names of their controls. @type {Record<string, string>} */
const FIELDS = {
  text_column: "the text column",
  label_column: "the label column",
  pair_column: "the column of the second text",
  header_row: "the row of column names",
  label_separator: "“Between labels”",
  multi_label: "“Labels a text”",
  label_shares: "label shares",
  min_confidence: "the confidence threshold",
  min_in_scope: "the strictness",
  target_precision: "the target precision",
  text_pair: "the second text",
};
const FIELD = `(?:${Object.keys(FIELDS).join("|")})`;
const ROUTE = "(?:GET|POST|PUT|PATCH|DELETE) (?:/v1|…)/\\S*[^\\s.]";

/** Remedies that quote JSON or name a route, with what to do here instead. @type {[RegExp, string][]} */
const REMEDIES = [
  [/^name: (\S+) is taken by a classifier made from another request/, "There is a classifier called $1 already"],
  [
    /It was made on the checkpoint \w+, which this server lacks\..*/,
    "This server lacks the model that it was made on. Under “Its answers”, choose to learn again.",
  ],
  [/Send a key, as the header .*/, "This server needs a key."],
  [/Set "clean": true to read/, "On the Understand tab, it can be told to read"],
  [/Set label_shares to "examples" if [^.]*\./, "On the Understand tab, say how common each label is."],
  [/(?:Set|Create the classifier with) "model": "multilingual", [^.]*\./, "The multilingual model may know it."],
  [/Give one, or create the classifier with "multi_label": true/, "Give one"],
  [/If their ends matter, raise max_tokens [^.]*\./, "Their ends are not read."],
  [/Keep fewer, or set long_text [^.]*\./, "Keep fewer."],
  [/, and long_text is 'reject'\. Shorten it, [^.]*\./, ". Shorten it."],
  [/A rebuild mends that: run .*?\}\./, "A rebuild mends that."],
  [/the whole file with POST \S+\/batches/, "the whole file on the Use tab"],
  [/Delete one with DELETE \/v1\/jobs\/\{id\}/, "Remove one on the Use tab"],
  [/ \(label_text or label_name\)/, ""],
];

/** @type {[RegExp, string][]} */
const REWRITES = [
  [/^(?:[a-z_]+(?:\[[^\]]*\])?\.?)+: /, ""],
  [new RegExp(`, or [^.,]*${ROUTE}[^.]*`, "g"), ""],
  [new RegExp(`(?<=^|\\. )[^.]*${ROUTE}[^.]*\\.? ?`, "g"), ""],
  [/ Choose with (?:sheet|text_column(?: and label_column)?)\./g, ""],
  [/\b([Cc]hoose one(?: file as a table)?) with sheet\b/g, "$1 under “Sheet”"],
  [/set header or text_column/g, "set header_row"],
  [/([Ss])et multi_label=false/g, "$1et multi_label to “One”"],
  [/([Ss])et multi_label(?=\.)/g, "$1et multi_label to “Several”"],
  [/name the labels' columns with label_column/g, "tick other label columns"],
  [/ or delimiter\b/g, " or the delimiter"],
  [/([Ss])et header(?: to (?:true|false)(?: or false)?)?(?:, or set header_row)?\b/g, "$1et header_row"],
  [/([Ss])et (delimiter|encoding|quote)\b/g, "$1et the $2"],
  [/set promote to \uE000\d+\uE001/g, "let new versions answer at once"],
  [/^file\b/, "The file"],
];

/** Users' own words come in quotes, and are left as they are. @param {string} message */
export function plainly(message) {
  /** @type {string[]} */
  const quoted = [];
  let text = REMEDIES.reduce((words, [pattern, remedy]) => words.replace(pattern, remedy), message);
  text = text.replace(/(?<!\w)(['"]).*?\1(?!\w)/g, (words) => `\uE000${quoted.push(words) - 1}\uE001`);
  for (const [pattern, replacement] of REWRITES) text = text.replace(pattern, replacement);
  text = text.replace(new RegExp(`\\b${FIELD}\\b`, "g"), (field) => FIELDS[field]).trim();
  text = text.charAt(0).toUpperCase() + text.slice(1);
  return text.replace(/\uE000(\d+)\uE001/g, (_, index) => quoted[index]) || "That could not be done. Try again.";
}

/** A file's warnings, but for the one that names the columns that its preview shows. @param {string[]} warnings */
export const fileWarnings = (warnings) => warnings.filter((text) => !text.startsWith("Texts were read")).map(plainly);

/** A message's first sentence, where the rest is detail. @param {string} message */
export const gist = (message) => plainly(message).split(/(?<=\.) /)[0];

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
