// The shapes of the log's replies. Only the type checker loads this.

/** @import { Estimate, Prediction } from "../shared/types.js" */

/**
 * @typedef {{labels: string[], out_of_scope: boolean, right?: boolean, random?: boolean, learned: boolean}} Verdict
 *
 * @typedef {object} Entry
 * @property {string} id
 * @property {string} created_at
 * @property {number} version
 * @property {string | null} input_id
 * @property {string | null} text
 * @property {string | null} text_pair
 * @property {Verdict | null} feedback
 * @property {"random" | "abstained" | "doubtful"} [reason]
 *
 * @typedef {Entry & Prediction} Logged
 */

/**
 * @typedef {object} Figures
 * @property {number} predictions
 * @property {Record<string, number>} labels
 * @property {number} confidence
 * @property {Record<string, number>} abstained
 * @property {number} feedback
 * @property {Estimate | null} accuracy
 * @property {boolean} random
 * @property {number} random_feedback
 * @property {Estimate | null} random_accuracy
 *
 * @typedef {Figures & {start: string, versions: number[]}} Period
 * @typedef {"hour" | "day" | "week"} By
 * @typedef {{kind: string, since: string, label: string | null, message: string, advice: string, examples: Logged[]}} Alert
 * @typedef {{by: By, periods: Period[], versions: (Figures & {version: number})[], alerts: Alert[]}} Statistics
 */

export {};
