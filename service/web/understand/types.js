// The shape of a report. Only the type checker loads this.

/** @import { Estimate, Example } from "../shared/types.js" */

/**
 * @typedef {Example & {predicted: string, confidence: number}} Suspect
 * @typedef {{name: string, tested: number, precision: number | null, recall: number | null, f1: number | null}} LabelQuality
 * @typedef {{label: string, predicted: string, count: number}} Confusion
 */

/**
 * @typedef {object} Threshold
 * @property {number} min_confidence
 * @property {number} answered
 * @property {number} precision
 * @property {number} precision_at_least
 * @property {Estimate | null} expected_precision
 * @property {number | null} recall
 */

/**
 * @typedef {object} Report
 * @property {boolean} multi_label
 * @property {number} tested
 * @property {Estimate | null} accuracy
 * @property {Estimate | null} plain_accuracy
 * @property {Estimate | null} checked_accuracy
 * @property {"even" | Record<string, number>} label_shares
 * @property {{basis: string, counts: Record<string, number>}} shares_evidence
 * @property {number | null} threshold
 * @property {string} basis
 * @property {string} how
 * @property {string[]} advice
 * @property {LabelQuality[]} labels
 * @property {Confusion[]} confusions
 * @property {Threshold[]} thresholds
 * @property {Suspect[]} suspects
 * @property {Example[][]} conflicts
 * @property {Example[][]} duplicates
 */

export {};
