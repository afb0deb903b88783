// Is it getting worse? Alerts first, then the figures over time and by version.

import { call } from "../api.js";
import { button, card, field, h, moment } from "../dom.js";
import { loader, query } from "../shared/loading.js";
import { may } from "../shared/role.js";
import { addressOf, guessOf, textOf } from "./entries.js";
import { figuresTable } from "./figures.js";
import { filterLog } from "./log.js";
import { settingCard } from "./setting.js";
import { earliest, SPANS, trends } from "./trends.js";

/** @import { AlertReply, Logged, StatisticsReply } from "openapi" */
/** @import { Context } from "../shared/types.js" */

/** @type {Record<string, string>} */
const TITLES = {
  label_mix: "The mix of labels has shifted",
  empty: "More inputs are empty",
  out_of_scope: "More texts are out of scope",
  texts: "The texts have changed",
};

/** It lasts from one visit to the next. @type {StatisticsReply["by"]} */
let by = "day";

/** @param {Context} context */
export function overview(context) {
  const place = h("div.stack");
  const options = Object.entries(SPANS).map(([value, { count }]) =>
    h("option", { value, selected: value === by }, `By ${value}, for up to ${count} ${value}s`),
  );
  const period = h("select", { onchange: choosePeriod }, options);
  const refresh = button("", "Refresh", () => reload(refresh));
  const controls = h("div.row.onwards.compact", field("Period", period), refresh);

  async function ask() {
    const [statistics, newest] = await Promise.all([
      call("GET", `${context.path("stats")}?${query({ by, since: earliest(by).toISOString() })}`),
      may("write") && call("GET", `${context.path("predictions")}?limit=1`),
    ]);
    return { ...statistics, newest: newest.items?.[0] };
  }

  /** @param {StatisticsReply & {newest?: Logged}} statistics */
  function draw(statistics) {
    const { alerts, periods, versions, newest } = statistics;
    setting.follow(newest);
    if (!newest && may("write")) return emptyCard(context, refresh);
    controls.append(refresh);
    const rows = versions.toReversed().map((x) => ({ ...x, title: `Version ${x.version}` }));
    return [
      !context.classifier.log && h("p.note", "The log is off, so these figures get no new predictions."),
      alerts.map((alert) => alertCard(context, alert)),
      !alerts.length &&
        h(
          "p.calm",
          h("strong", "No alerts. "),
          "One appears here if the labels, the share out of scope or the texts shift. That takes at least 200 logged predictions.",
        ),
      controls,
      periods.length
        ? [trends(statistics), card("By version", figuresTable("Version", rows))]
        : card(
            "Nothing was logged in this time",
            newest && h("p.soft", `The newest prediction is from ${moment(newest.created_at)}.`),
          ),
    ];
  }

  const load = loader(place, ask, draw);
  const setting = settingCard(context, load);

  /** @param {HTMLElement} control It is drawn anew, which takes its focus. */
  async function reload(control) {
    await load();
    if (document.activeElement === document.body) control.focus({ preventScroll: true });
  }

  function choosePeriod() {
    by = period.value;
    reload(period);
  }

  load();
  return [place, may("write") && setting.element];
}

/** @param {Context} context @param {HTMLElement} refresh */
function emptyCard({ classifier: { name, log } }, refresh) {
  if (log) {
    const about = "The log is on. Charts appear with the first logged prediction, and alerts need at least 200.";
    return card(
      "Waiting for predictions",
      h("p.soft", about),
      h("div.row", h("a.button", { href: `#/c/${name}/use` }, "See how to call it"), refresh),
    );
  }
  const gains = [
    "Charts of volume, labels, confidence and accuracy over time.",
    "Alerts when the texts or their labels shift, with examples.",
    "A queue of doubtful predictions to confirm or correct.",
  ];
  const about = "No prediction is kept until you turn the log on below. It gives you:";
  return card(
    "See how it does in production",
    h("p", about),
    h(
      "ul",
      gains.map((x) => h("li", x)),
    ),
  );
}

/** @param {Context} context @param {AlertReply} alert */
function alertCard(context, { kind, since, label, message, advice, examples }) {
  const rows = examples
    .filter((x, index) => x.text && examples.findIndex(({ text }) => text === x.text) === index)
    .map((x) => h("li.row.spread", h("p.grow.clamped", textOf(x)), h("span.badge", guessOf(x))));
  const abstain = kind === "out_of_scope" || kind === "empty" ? kind : "";
  const onclick = () => filterLog(context, { since, label: label ?? "", abstain });
  const review = h("a.button", { href: addressOf(context, "review") }, "Review predictions");
  const topics = h("a.button", { href: `#/c/${context.classifier.name}/guide/labels` }, "Find new topics");
  const ways = kind === "label_mix" ? [review, topics] : [topics, review];
  ways[0].classList.add("primary");
  return h(
    "section.card.alert",
    h("div.row.spread", h("h2", TITLES[kind] ?? "The traffic has changed"), h("span.soft", `Since ${moment(since)}`)),
    h("p", message),
    rows.length > 0 && h("ul.plain.items", { "aria-label": "Examples" }, rows),
    h("p", h("strong", "What to do. "), advice),
    may("write")
      ? h(
          "div.row",
          kind !== "empty" && ways,
          h("a.button", { href: addressOf(context, "log"), onclick }, "See them in the log"),
        )
      : may("label") && h("div.row", review),
  );
}
