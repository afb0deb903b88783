// Percentages, rounded so that only exactly 1 is shown as 100%.

import { percent } from "../dom.js";

/** @param {number} share @param {number} digits */
const roundedDown = (share, digits) => `${Math.floor(share * 10 ** (digits + 2) + 1e-6) / 10 ** digits}%`;

/** @param {number | null} share */
export const figure = (share) => (share !== null && share >= 0.995 ? roundedDown(share + 1e-6, 1) : percent(share));

/** With more digits near 1, where useful thresholds lie close together. @param {number} share */
export const level = (share) => roundedDown(share, share > 0.99 ? 2 : 1);
