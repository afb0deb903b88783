// The page's own words for those of the server's messages that name a route, a field or a JSON value.
// `{name}` stands for a parameter, and `{name!r}` for one in quotes. Other messages are shown as they come.

/** @import { Code } from "openapi" */

const LABEL_MORE = "Label texts under Improve, or store a test set under Versions.";
const TICK_TEXT = "Tick the text column.";
const SEVERAL = "set “Labels a text” to “Several”";

/** @type {Partial<Record<Code, string>>} */
export const SENTENCES = {
  labels_need_ordered: "Only a scale has an order. Make the labels a scale first.",
  teacher_required: "The classifier has no teacher. Choose one first.",
  daily_calls_spent: "It stopped early, since today’s calls are spent. Allow more calls a day, or go on tomorrow.",
  answered_by_another: "It has another answer already, from {author}, and that one stays.",
  undo_of_another: "It has been answered since by {author}, and that answer stays.",
  label_forbidden: "There is no label {label!r}, and your key may not add one.",
  too_many_in_hand: "You have skipped {limit} texts. Reload the page to go back to them.",
  column_forbidden: "Most texts have a value of their own in {column!r}, so your key may not count by it.",
  key_required: "This server needs a key.",
  invalid_request: "{faults}{more}",
  label_too_long: "The label {label!r} has {count} characters, which is over the limit of {limit}. Shorten it.",
  batch_failed: "There is no result. {cause}",
  too_many_results:
    "{count} of your files and topics are stored already. Remove one on the Use tab, or wait for it to expire.",
  job_not_found: "There is no such job.",
  erasure_left_unchecked:
    "These classifiers keep versions that learned from texts which were removed earlier, and so cannot be searched: {names!r}. If those may have been this person’s, tick the box above.",
  erasure_rebuild_failed:
    "{classifier!r} could not be rebuilt, so an older version serves, or none. Its page says why.",

  name_taken: "There is a classifier called {classifier!r} already. Choose another name.",
  classifier_not_found: "There is no classifier {classifier!r}.",
  classifier_not_ready: "{classifier!r} has no version yet.",
  example_not_found: "That example no longer exists.",
  text_not_found: "That text is no longer stored.",
  label_not_found: "There is no label {label!r}.",
  threshold_label_unknown: "There is no label {label!r}.",
  scale_lacks_labels: "The labels are a scale, and {labels!r} has no place on it yet. Add it on the Understand tab.",
  feedback_label_unknown: "The classifier has no label {label!r}.",
  version_not_found: "There is no version {version}.",
  version_lacks_label: "Version {version} has no label {label!r}.",
  single_label_only: "This classifier takes one label a text. Give one.",
  text_too_many_tokens: "The text is longer than {limit} tokens, and this classifier refuses long texts. Shorten it.",
  examples_too_many_tokens: "Read whole, the examples are more than {limit} tokens. Keep fewer.",
  inputs_too_many_tokens: "The texts are more than {limit} tokens in all. Label them as a file on the Use tab.",
  checkpoint_unknown: "This server lacks the model that it was made on. Under “Its answers”, choose to learn again.",
  no_stored_texts: "No texts are stored.",
  inputs_required: "The classifier has no stored texts.",
  texts_not_read: "The texts are still being read.",
  too_many_texts:
    "A classifier stores at most {limit} texts. Keep a random sample, and label the whole file on the Use tab.",
  no_logged_texts: "No logged prediction that matches has a text.",
  test_set_required: "There is no test set to compare versions on.",

  language_unknown:
    "The examples are not in a language that this model knows, so accuracy will be poor. The multilingual model may know it.",
  texts_language_unknown:
    "The texts are not in a language that this model knows, so the topics will be poor. The multilingual model may know it.",
  looks_like_mail:
    "The examples look like mail, whose markup, quoted replies and signatures can outweigh the message. On the Understand tab, they can be left out.",
  examples_truncated:
    "{count} of {total} examples were too long to be read in full. The Understand tab has the choices for long texts.",
  version_outdated:
    "This version was built by an earlier Handful, and turns away too many good texts as out of scope. A rebuild mends that, and is offered under Versions.",
  promotion_needs_test_set:
    "There is no test set, so every new version is held back. Store one, or let new versions answer at once.",
  repeated_texts_skipped: "Rows that were left out for being stored already: {count}.",
  figures_assume_even_shares:
    "The label shares apply to this version's answers, but its figures assume even shares. After a rebuild they follow the shares.",
  untested_without_examples: `This classifier is untested. It has no examples, so nothing shows how accurate it is. ${LABEL_MORE}`,
  untested_with_picked_examples:
    "The examples were picked for being doubtful, likely or wrong, so they cannot show how accurate the classifier is. Confirm texts under Texts, or store a test set under Versions.",
  accuracy_rough: `With {count} examples tested, the estimate is rough. ${LABEL_MORE}`,
  examples_uneven:
    "The examples are uneven, but all labels are taken to be equally common, so rare ones are given too often. Below, set the label shares to “As among the examples” if your texts are like them, or else give each label's share.",

  archive_ambiguous: "The file holds several files: {files!r}. Choose one under “Sheet”.",
  archive_unlabelled:
    "The file holds texts, but not in a folder for each label: {files!r}. Move them there, or choose one as a table under “Sheet”.",
  sheet_chosen: "Of the sheets {sheets!r}, only {sheet!r} was read.",
  encoding_unknown: "{encoding!r} is not an encoding, as cp1252 and utf-8 are.",
  quote_is_delimiter: "The quote cannot be the delimiter too.",
  lines_read_as_texts: "Each line was read as one text. For a table, choose the row of column names.",
  header_ambiguous: "Row {row} could be column names, or the only example of its label. Set the row of column names.",
  header_assumed: "Row {row} was read as column names. If wrongly, set the row of column names.",
  no_header_assumed: "Row {row} was read as data, not column names. If wrongly, set the row of column names.",
  column_ambiguous: "The {kind} could be in any of {columns!r}. Set the {kind} column.",
  columns_passed_over: "Passed over for being mostly empty: {columns!r}. If wrongly, set the {kind} column.",
  text_columns_guessed: "Texts were read from {text_columns!r}.",
  columns_guessed: "Texts were read from {text_columns!r}, and labels from {label_columns!r}.",
  label_among_fields: "The column {column!r} is a field. To take the labels from it, first set it to “Not read”.",
  text_column_empty: `The column {column!r} is empty. ${TICK_TEXT}`,
  text_column_starts_empty: `The column {column!r} is empty in its first {count} {unit}s. ${TICK_TEXT}`,
  text_column_missing: `The file has only numbers, dates, ids or the like in {columns!r}. ${TICK_TEXT}`,
  label_column_missing: "The file has no column of labels, only {columns!r}. Add one, tick one, or set the delimiter.",
  tick_invalid:
    "{place}: {value!r} under {column!r} is not a tick such as 1, 0 or x. Mend it, or tick other label columns.",
  cells_may_be_labels: `{cause} If they are labels, ${SEVERAL}.`,
  row_has_several_labels: `{place} has {count} labels. Keep one, or ${SEVERAL}.`,
  label_may_be_several: `{label!r} was read as one label. If it is several, ${SEVERAL}.`,
  label_may_need_separator: "{label!r} was read as one label. If it is several, set “Between labels” to {separator}.",
  columns_read_as_levels: "The columns {columns!r} were read as the levels of a hierarchy.",
  labels_split_at_hash: "Labels were split at '#'. If wrongly, set “Between labels”.",
  label_split_at_commas: "{label!r} was split at its commas. If it is one label, set “Between labels”.",
  multi_label_guessed:
    "The labels are lists, so a text may have several, though none in this file has. If it cannot, set “Labels a text” to “One”.",
  label_names_ambiguous: "A label has several names beside it. To use the names, tick their column.",
  label_names_as_descriptions:
    "The numbers were kept as the labels, and the names beside them became their descriptions. To have the names as labels, tick their column.",
};
