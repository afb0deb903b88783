// @ts-nocheck
// Building blocks. Strings only ever become text nodes, so users' text is never markup.

const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text"]);

/** `h("p.soft", {title: "…", onclick}, child, …)`; the attributes may be left out. */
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

export function fill(element, ...children) {
  const shown = (child) => child != null && child !== false && child !== "";
  element.replaceChildren(...children.flat(Infinity).filter(shown));
  return element;
}

export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const field = (title, control) => h("label.grow", title, control);
export const note = (text) => h("p.note", text);
export const failure = (text) => h("p.note.error", { role: "alert" }, text);
export const working = (text) => h("div", { role: "status" }, h("p.soft", text), h("progress", { "aria-label": text }));

function howFar({ status, progress, seconds_left: left }) {
  if (status === "queued" && !progress) return "Waiting for its turn.";
  const time = left >= 90 ? counted(Math.round(left / 60), "minute") : counted(Math.ceil(left), "second");
  return `${Math.floor(100 * progress)}% done${left == null ? "" : `, about ${time} left`}.`;
}

/** A bar and the time left, which `show(job)` changes in place so that nothing loses focus. */
export function meter(title) {
  const [bar, words] = [h("progress", { "aria-label": title }), h("p.soft")];
  function show(job) {
    if (job?.progress) bar.value = job.progress;
    else bar.removeAttribute("value");
    fill(words, job && howFar(job));
  }
  return Object.assign(h("div", bar, words), { show });
}

export function table(header, rows) {
  const head = h("thead", h("tr", header.map((name) => h("th", { scope: "col" }, name))));
  const body = h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", cell)))));
  return h("div.scroll", { tabindex: 0 }, h("table", head, body));
}

let announcement;
export function announce(text) {
  const announcer = fill(document.getElementById("announcer"), text);
  clearTimeout(announcement);
  announcement = setTimeout(() => fill(announcer), 4000);
}

/** A handler that runs once at a time, and shows its failure in the card of whatever fired it. */
export function guarded(work) {
  let busy = false;
  return async (event) => {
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
      place.appendChild(failure(error.message)).scrollIntoView({ block: "nearest" });
    } finally {
      busy = false;
      control?.removeAttribute?.("aria-disabled");
    }
  };
}

export function button(kind, title, work, attributes = {}) {
  return h(`button${kind}`, { type: "button", onclick: guarded(work), ...attributes }, title);
}

export function dropZone(title, take) {
  const input = h("input", { type: "file" });
  const zone = h("label.drop", h("strong", title), h("span.soft", "CSV, Excel or JSON. Or click to choose."), input);
  const receive = guarded(async (event) => {
    const [file] = event.dataTransfer?.files ?? input.files;
    zone.classList.remove("over");
    // A copy, since the input is cleared so that the same file can be chosen again.
    const copy = file && new File([file], file.name);
    input.value = "";
    if (copy) await take(copy);
  });
  input.addEventListener("change", receive);
  zone.addEventListener("drop", receive);
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  return zone;
}
