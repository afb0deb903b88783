// The shapes of the API's replies, as far as the page reads them. Only the type checker loads this.

/**
 * @typedef {{value: number, low: number, high: number}} Estimate
 * @typedef {{name: string, examples: number, description?: string}} Label
 * @typedef {{label?: string, labels?: string[], out_of_scope?: boolean}} Labelling
 * @typedef {{text: string, text_pair: string | null}} Words
 * @typedef {Text & Labelling & {source?: string, picked?: boolean}} Example
 * @typedef {{id: string, text: string, text_pair: string | null}} Text
 * @typedef {Text & {prediction: Prediction, reason: string, suggested: string | null}} Suggestion
 * @typedef {{id: string | null, prediction?: string, text: string, text_pair: string | null}} Typical
 * @typedef {{size: number, share: number, words: string[], typical: Typical[]}} Group
 * @typedef {{id: string, finished_at: string | null, groups?: Group[], warnings: string[]}} Job
 */

/**
 * @typedef {object} Prediction
 * @property {string | null} label
 * @property {string[]} [labels]
 * @property {number} confidence
 * @property {string | null} abstain
 * @property {Record<string, number>} [scores]
 * @property {number} [in_scope]
 * @property {boolean} [truncated]
 * @property {Example[]} [similar]
 */

/**
 * @typedef {object} Classifier
 * @property {string} id
 * @property {string} name
 * @property {"adapting" | "ready" | "failed"} status
 * @property {string | null} error
 * @property {string} job
 * @property {string} updated_at
 * @property {number | null} version
 * @property {boolean} pinned
 * @property {boolean} multi_label
 * @property {Label[]} labels
 * @property {number | null} min_confidence
 * @property {number | null} target_precision
 * @property {number} min_in_scope
 * @property {"auto" | "even" | "examples" | "checked" | Record<string, number>} label_shares
 * @property {boolean} clean
 * @property {number} texts
 * @property {number} checked
 * @property {string[]} warnings
 * @property {string} model
 * @property {{share: number, texts: boolean, keep_days: number} | null} log
 * @property {"always" | "manual" | "unless_worse"} promote
 * @property {{version: number, reason: string} | null} waiting
 */

/**
 * What classifier.js gives a tab. It fires "settled" when a change has been built.
 * @typedef {EventTarget & {
 *   classifier: Classifier,
 *   signal: AbortSignal,
 *   path(...parts: string[]): string,
 *   change(verb: string, path: string, body?: object): Promise<any>,
 *   refresh(): Promise<void>,
 * }} Context
 */

export {};
