// Examples typed one a line, as "label: text".

/** @typedef {{line: number, label: string, text: string}} TypedExample */

// The colon in a time or a web address does not separate a label from its text.
const LINE = /^([^:：]+)(?!(?<=\d):\d|:\/\/)[:：](.+)$/;
const SENTENCE_WORDS = 3;

/** @param {string} typed @returns {TypedExample[]} */
export function parseTyped(typed) {
  const examples = typed.split("\n").flatMap((content, index) => {
    if (!content.trim()) return [];
    const [, label, text] = content.trim().match(LINE) ?? [];
    if (!text) throw new Error(`Line ${index + 1} needs a label, a colon and a space, and then a text.`);
    return { line: index + 1, label: label.trim(), text: text.trim() };
  });
  if (!examples.length) throw new Error("Type some examples first, for at least two labels.");
  return examples;
}

/** A text with no label but a colon of its own gives a long label that no other line has. @param {TypedExample[]} examples */
export function doubts(examples) {
  const keys = examples.map(({ label }) => label.toLowerCase());
  const alone = (/** @type {number} */ index) => keys.indexOf(keys[index]) === keys.lastIndexOf(keys[index]);
  return examples
    .filter(({ label }, index) => !label.includes(";") && label.split(/\s+/).length >= SENTENCE_WORDS && alone(index))
    .slice(0, 3)
    .map(
      ({ line, label }) =>
        `Only line ${line} has the label “${label}”. If that is part of its text, put a label before it.`,
    );
}

/** @param {TypedExample[]} examples */
export function asFile(examples) {
  const lines = examples.map(({ text, label }) => JSON.stringify({ text, label }));
  return new File([lines.join("\n")], "my-classifier.jsonl");
}
