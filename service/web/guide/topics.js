// Groups of texts that are alike, each one press from being a label.

import { call } from "../api.js";
import { bar } from "../charts.js";
import { card, counted, field, fill, guarded, h, note, percent } from "../dom.js";
import { findLabel, tidy } from "../shared/label-picker.js";
import { follow } from "../shared/loading.js";
import { worded } from "../shared/wording.js";

/** @import { JobReply, Topic, Typical } from "openapi" */

/**
 * @typedef {object} Source
 * @property {string} title
 * @property {string} about
 * @property {(count: string) => Promise<JobReply>} start The count is empty if the server is to choose.
 * @property {() => string[]} names The labels so far.
 * @property {(name: string, typical: Typical[], shown: (adopted: boolean) => void) => void} adopt
 * @property {string} [memory] Where the job's id is kept, so that its groups come back after a reload.
 * @property {AbortSignal} [signal]
 */

const COUNTS = [3, 5, 8, 12, 20, 30];

/** @param {Source} source */
export function topicsCard(source) {
  const { memory, signal } = source;
  const count = h(
    "select",
    h("option", { value: "" }, "Work it out"),
    COUNTS.map((n) => h("option", n)),
  );
  const progress = h("div.stack");
  const found = h("div.stack");

  /** @param {() => Promise<JobReply>} start */
  async function show(start) {
    const job = await follow(progress, "Grouping the texts", start, signal);
    const groups = job.groups ?? [];
    const largest = Math.max(...groups.map((group) => group.share));
    const cards = groups.map((group, index) => groupCard(group, largest, source, memory && `${job.id} ${index}`));
    fill(
      found,
      job.coded_warnings.map(worded).map(note),
      groups.length ? h("div.columns", cards) : h("p.soft", "No group was found."),
    );
  }

  async function start() {
    const job = await source.start(count.value);
    if (memory) sessionStorage.setItem(memory, job.id);
    return job;
  }

  const earlier = memory && sessionStorage.getItem(memory);
  // A job that has expired is simply not shown.
  if (earlier) show(() => call("GET", `v1/jobs/${earlier}`)).catch(() => sessionStorage.removeItem(memory));
  const onsubmit = guarded(() => show(start));
  const controls = h("form.row.fields.compact", { onsubmit }, field("Groups", count), h("button", "Find topics"));
  return card(source.title, h("p.soft", source.about), controls, progress, found);
}

/** @param {Topic} group @param {number} largest @param {Source} source @param {string} [memory] */
function groupCard({ size, share, words, typical }, largest, source, memory) {
  const name = h("input", { required: true, value: words.slice(0, 2).join(" ") });
  /** @type {HTMLInputElement[]} */
  const boxes = typical.map(() => h("input", { type: "checkbox", checked: true }));
  const done = h("p.done", { tabindex: -1 });

  /** @param {string} label Empty while the group is no label. */
  function showAs(label) {
    form.hidden = Boolean(label);
    for (const box of boxes) box.disabled = form.hidden;
    fill(done, label && `Now the label “${label}”.`);
    if (memory) sessionStorage.setItem(memory, label);
  }

  const onsubmit = guarded(() => {
    const label = findLabel(source.names(), name.value) ?? tidy(name.value);
    if (!label) throw new Error("Give the label a name.");
    const kept = typical.filter((_, index) => boxes[index].checked);
    source.adopt(label, kept, (adopted) => showAs(adopted ? label : ""));
    done.focus();
  });
  const form = h("form.row.fields", { onsubmit }, field("Call it", name), h("button", "Make it a label"));
  const texts = typical.map((x, index) => h("label", boxes[index], h("span.clamped", { title: x.text }, x.text)));
  const badges = words.map((word) => h("span.badge", word));
  showAs(source.names().find((label) => memory && label === sessionStorage.getItem(memory)) ?? "");
  return h(
    "article.card.topic",
    h("div.row.spread", h("h3", counted(size, "text")), h("span.soft", percent(share))),
    bar(share / largest),
    h("div.row.words", badges),
    h("fieldset.typical", h("legend.soft", "Typical texts. Those ticked become examples."), texts),
    form,
    done,
  );
}
