// Building blocks. Strings only ever become text nodes, so users' text is never markup.

import { messageOf } from "./shared/wording.js";

/** @import { JobReply } from "openapi" */
/** @typedef {Partial<JobReply> & {unreachable?: boolean}} Progress */

const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text"]);

/**
 * `h("p.soft", {title: "…", onclick}, child, …)`; the attributes may be left out.
 * @param {string} selector
 * @param {any[]} rest
 * @returns {any} The kind of element that the selector names.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** @param {any} element @param {any[]} children */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
  return element;
}

/** @param {number | null | undefined} share */
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string | number | Date} iso */
export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
/** @param {unknown} title @param {unknown[]} children */
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
/** @param {unknown} title @param {unknown} control */
export const field = (title, control) => h("label.grow", title, control);
/** @param {unknown} text */
export const note = (text) => h("p.note", text);
/** @param {unknown} text */
export const failure = (text) => h("p.note.error", { role: "alert" }, text);
/** @param {string} text */
export const working = (text) => h("div", { role: "status" }, h("p.soft", text), h("progress", { "aria-label": text }));

/** @param {Progress} job */
function howFar({ status, progress = 0, seconds_left: left, download, unreachable }) {
  const done = `${Math.floor(100 * progress)}% done`;
  if (unreachable) return `${progress ? `${done}. ` : ""}The server does not answer. Still trying…`;
  if (download) {
    const total = download.total ? ` of ${Math.round(download.total / 1e6)}` : "";
    return `Downloading the model, which happens once: ${Math.round(download.done / 1e6)}${total} MB.`;
  }
  if (status === "queued" && !progress) return "Waiting for its turn.";
  if (left == null) return `${done}.`;
  const time = left >= 90 ? counted(Math.round(left / 60), "minute") : counted(Math.ceil(left), "second");
  return `${done}, about ${time} left.`;
}

/** A bar and the time left, which `show(job)` changes in place so that nothing loses focus. @param {string} title */
export function meter(title) {
  const [bar, words] = [h("progress", { "aria-label": title }), h("p.soft")];
  /** @param {Progress | null} job */
  function show(job) {
    const share = job?.download?.total ? job.download.done / job.download.total : job?.progress;
    if (share) bar.value = share;
    else bar.removeAttribute("value");
    fill(words, job && howFar(job));
  }
  return Object.assign(h("div", bar, words), { show });
}

/** @param {unknown[]} header @param {unknown[][]} rows */
export function table(header, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      header.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((row) =>
      h(
        "tr",
        row.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h("div.scroll", { tabindex: 0 }, h("table", head, body));
}

/** @type {number | undefined} */
let announcement;
/** @param {string} text */
export function announce(text) {
  const announcer = fill(document.getElementById("announcer"), text);
  clearTimeout(announcement);
  announcement = setTimeout(() => fill(announcer), 4000);
}

/** A handler that runs once at a time, and shows its failure in the card of whatever fired it. @param {(event: any) => unknown} work */
export function guarded(work) {
  let busy = false;
  return async (/** @type {any} */ event = undefined) => {
    event?.preventDefault();
    if (busy) return;
    const control = event?.submitter ?? event?.currentTarget;
    const place = control?.closest?.(".card") ?? document.querySelector("main");
    place.querySelector(":scope > .error")?.remove();
    busy = true;
    control?.setAttribute?.("aria-disabled", "true");
    try {
      await work(event);
    } catch (error) {
      place.appendChild(failure(messageOf(error))).scrollIntoView({ block: "nearest" });
    } finally {
      busy = false;
      control?.removeAttribute?.("aria-disabled");
    }
  };
}

/** @param {string} kind @param {unknown} title @param {(event: any) => unknown} work */
export function button(kind, title, work, attributes = {}) {
  return h(`button${kind}`, { type: "button", onclick: guarded(work), ...attributes }, title);
}

/** @param {string} title @param {(file: File) => unknown} take */
export function dropZone(title, take, kinds = "CSV, Excel or JSON") {
  const input = h("input", { type: "file" });
  const zone = h("label.drop", h("strong", title), h("span.soft", `${kinds}. Or click to choose.`), input);
  /** @param {DragEvent} event */
  function receive(event) {
    event.preventDefault();
    const [file, ...others] = event.dataTransfer?.files ?? input.files;
    zone.classList.remove("over");
    // A copy, since the input is cleared so that the same file can be chosen again.
    const copy = file && new File([file], file.name);
    input.value = "";
    if (others.length) announce(`One file at a time: only ${file.name} was taken.`);
    if (copy) guarded(() => take(copy))(event);
  }
  input.addEventListener("change", receive);
  zone.addEventListener("drop", receive);
  zone.addEventListener("dragover", (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  return zone;
}
