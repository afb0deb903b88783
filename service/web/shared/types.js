// The shapes of the API's replies, as far as the page reads them. Only the type checker loads this.

/**
 * @typedef {{value: number, low: number, high: number}} Estimate
 * @typedef {{name: string, examples: number, description?: string}} Label
 * @typedef {{label?: string, labels?: string[], out_of_scope?: boolean}} Labelling
 * @typedef {{label: string | null, labels?: string[], confidence: number, abstain: string | null}} Prediction
 * @typedef {{id: string, text: string, text_pair: string | null}} Text
 * @typedef {Text & {prediction: Prediction, reason: string, suggested: string | null}} Suggestion
 * @typedef {{id: string | null, text: string, text_pair: string | null}} Typical
 * @typedef {{size: number, share: number, words: string[], typical: Typical[]}} Group
 * @typedef {{id: string, finished_at: string | null, groups?: Group[], warnings: string[]}} Job
 */

/**
 * @typedef {object} Classifier
 * @property {string} id
 * @property {string} name
 * @property {"adapting" | "ready" | "failed"} status
 * @property {number | null} version
 * @property {boolean} pinned
 * @property {boolean} multi_label
 * @property {Label[]} labels
 * @property {number} texts
 * @property {number} checked
 * @property {string[]} warnings
 */

/**
 * What classifier.js gives a tab. It fires "settled" when a change has been built.
 * @typedef {EventTarget & {
 *   classifier: Classifier,
 *   signal: AbortSignal,
 *   path(...parts: string[]): string,
 *   change(verb: string, path: string, body?: object): Promise<void>,
 * }} Context
 */

export {};
