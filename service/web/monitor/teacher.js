// How much the classifier has taken over from its teacher, and within what bound.

import { call } from "../api.js";
import { announce, button, card, counted, field, guarded, h, moment, note, percent, table } from "../dom.js";
import { wordsOf } from "../guide/questions.js";
import { follow, loader } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { worded } from "../shared/wording.js";
import { timeChart } from "./time-chart.js";

/** @import { TeacherReport } from "openapi" */
/** @import { Context } from "../shared/types.js" */

const STATES = {
  off: "It has no teacher, so it answers every request itself.",
  learning: "Every request goes to the teacher until the classifier has shown that it can be trusted.",
  answering: "The classifier answers what it is sure of, and the rest goes to the teacher.",
};
const finely = (/** @type {number | null} */ share) => `${(100 * (share ?? 0)).toFixed(1)}%`;

/** @param {Context} context */
export function teacherView(context) {
  const place = h("div.stack");
  /** @type {() => unknown} */
  const load = loader(
    place,
    () => call("GET", context.path("teacher")),
    (/** @type {TeacherReport} */ report) => [
      report.fault && note(`The last call failed. ${report.fault}`),
      report.requests > 0 && takeover(report),
      may("write") ? settingCard(context, report, load) : card("Teacher", h("p", STATES[report.state])),
      may("write") && (report.teacher || report.examples > 0) && examplesCard(context, report, load),
      report.people.texts > 0 && besidePeople(report),
    ],
  );
  load();
  return place;
}

/** @param {TeacherReport} report */
function takeover({ local, requests, unsure, disagreement, teacher, periods, drifts }) {
  const used = periods.filter((x) => x.requests);
  const axis = { titles: used.map((x) => moment(x.start)), versions: [], resting: used.length - 1 };
  const points = used.map((x) => ({ value: x.local / x.requests, words: percent(x.local / x.requests) }));
  const budget = teacher ? ` The budget is ${finely(teacher.max_disagreement)}.` : "";
  return card(
    "Answered locally",
    h("p", h("strong", `${counted(local, "call")} saved`), ` of ${counted(requests, "request")}.`),
    timeChart({ ...axis, cursor: new EventTarget() }, [{ name: "Answered locally", colour: 0, points }], "lines"),
    disagreement.requests > 0 &&
      h(
        "p",
        `About ${finely(disagreement.estimate)} of requests were answered locally and differently from the teacher, `,
        `and with 95% confidence at most ${finely(disagreement.bound)}.${budget}`,
        h("span.soft", " This is agreement with the teacher. It says nothing of who was right."),
      ),
    unsure > 0 &&
      note(`The teacher did not answer ${counted(unsure, "request")}, so the classifier did, and abstained.`),
    drifts > 0 && note(`The audits have made it hand back to the teacher ${counted(drifts, "time")}.`),
  );
}

/** @param {Context} context @param {TeacherReport} report @param {() => void} changed */
function settingCard(context, { teacher, offered, state, calls_today }, changed) {
  if (!teacher && !offered.length) return card("Teacher", h("p", "This server’s operator has set no teacher."));
  const names = [...new Set([...offered, ...(teacher ? [teacher.name] : [])])];
  const name = h(
    "select",
    names.map((x) => h("option", { value: x, selected: x === teacher?.name }, x)),
  );
  const share = Number((100 * (teacher?.max_disagreement ?? 0.02)).toPrecision(10));
  const budget = h("input", { type: "number", required: true, step: "any", min: 0.1, max: 50, value: share });
  const calls = h("input", { type: "number", required: true, min: 0, value: teacher?.daily_calls ?? 10_000 });

  /** @param {object | null} setting */
  async function save(setting) {
    await context.change("PATCH", context.path(), { teacher: setting });
    announce(setting ? "The teacher’s settings are saved." : "It has no teacher now.");
    changed();
  }

  const onsubmit = guarded(() =>
    save({ name: name.value, max_disagreement: budget.valueAsNumber / 100, daily_calls: calls.valueAsNumber }),
  );
  return card(
    "Teacher",
    h("p", STATES[state], teacher && ` It has made ${counted(calls_today, "call")} today.`),
    h(
      "form.stack",
      { onsubmit },
      h(
        "div.row.fields.compact",
        field("Teacher", name),
        field("Most disagreement (%)", budget),
        field("Most calls a day", calls),
      ),
      h(
        "p.soft",
        "Texts are sent to the teacher, and kept as examples with its answers. Some providers’ terms forbid training on their answers, so check yours.",
      ),
      h(
        "div.row",
        h("button.primary", teacher ? "Save" : "Use this teacher"),
        teacher && button("", "Stop using it", () => save(null)),
      ),
    ),
  );
}

/** @param {Context} context @param {TeacherReport} report @param {() => void} changed */
function examplesCard(context, { teacher, examples, dropped }, changed) {
  const count = h("input", { type: "number", required: true, min: 1, value: 500 });
  const progress = h("div");

  async function teach() {
    const start = () => call("POST", `${context.path("texts", "teach")}?wait=0`, { count: count.valueAsNumber });
    const job = await follow(progress, "Teaching", start, context.signal);
    announce([`The teacher answered ${counted(job.done, "text")}.`, ...job.coded_warnings.map(worded)].join(" "));
    await context.refresh();
    changed();
  }

  async function remove() {
    if (!confirm(`Remove the teacher’s ${counted(examples, "example")} for good?`)) return;
    await context.change("DELETE", context.path("teacher", "examples"));
    changed();
  }

  return card(
    "The teacher’s examples",
    h(
      "p",
      `It has given ${counted(examples, "example")}. A person’s answer for the same text outranks it.`,
      dropped > 0 && ` Answers that were dropped for being none of the labels: ${dropped}.`,
    ),
    teacher &&
      context.classifier.texts > 0 &&
      h(
        "form.row.onwards.compact",
        { onsubmit: guarded(teach) },
        field("Calls to spend", count),
        h("button", "Teach from the stored texts"),
      ),
    progress,
    examples > 0 && h("div.row", button(".danger", "Remove them all", remove)),
  );
}

/** @param {TeacherReport} report */
function besidePeople({ people: { texts, differing, items } }) {
  const rows = items.map((x) => [wordsOf(x), x.person?.join(", ") ?? "Out of scope", x.teacher.join(", ")]);
  return card(
    "Beside people",
    h("p", `Both have answered ${counted(texts, "text")}, and they differ on ${differing}.`),
    rows.length > 0 && table(["Text", "Person", "Teacher"], rows),
  );
}
