// The shapes of the replies about versions. Only the type checker loads this.

/** @import { Estimate, Label, Prediction } from "../shared/types.js" */

/**
 * @typedef {object} Version
 * @property {number} version
 * @property {string} created_at
 * @property {boolean} serving
 * @property {boolean} kept
 * @property {string | null} held
 * @property {number} examples
 * @property {Label[]} labels
 * @property {{count: number, accuracy: Estimate, plain_accuracy: Estimate} | null} test
 *
 * @typedef {{accuracy: Estimate | null, plain_accuracy?: Estimate | null}} Report
 * @typedef {Version & {report: Report, answer?: Prediction}} Described
 * @typedef {{count: number, overlap: number, warnings: string[], job: string | null}} TestSet
 * @typedef {{a: number, b: number, difference: Estimate}} Paired
 * @typedef {{id: string, text: string, text_pair: string | null, truth: string[], a: string[], b: string[], out_of_scope: string[], outcome: string}} Flip
 */

/**
 * @typedef {object} Comparison
 * @property {number} a
 * @property {number} b
 * @property {number} count
 * @property {"better" | "worse" | "unclear"} verdict
 * @property {string} summary
 * @property {Paired} plain_accuracy
 * @property {Paired} accuracy
 * @property {number} left_out
 * @property {number} fixed
 * @property {number} broken
 * @property {Flip[]} changed
 * @property {string | null} next_cursor
 */

export {};
