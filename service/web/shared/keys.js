// Shortcuts: a key presses the control whose `data-key` names it.

import { h } from "../dom.js";

// Nobody reads a text in less, so a key or click that comes sooner was meant for the one before.
const READING_MS = 350;

/** @param {string} key */
export const keyHint = (key) => h("kbd", { "aria-hidden": "true" }, key);

/** The attributes of a control that has a shortcut. @param {string} key */
export const shortcut = (key) => ({ "data-key": key.toLowerCase(), "aria-keyshortcuts": key });

/** Until the view is left. @param {AbortSignal} signal */
export function listenForKeys(signal) {
  /** @param {KeyboardEvent} event */
  function press(event) {
    const { target, key } = event;
    if (!(target instanceof Element) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input:not([type=checkbox]), textarea, select")) return;
    if (key === "Enter" && target.matches("a, button, summary")) return;
    const control = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
    if (!(control instanceof HTMLElement) || !control.checkVisibility()) return;
    event.preventDefault();
    if (event.repeat || control.closest("[aria-busy]")) return;
    if (control.matches("input[type=search]")) control.focus();
    else control.click();
  }
  addEventListener("keydown", press, { signal });
}

/** Makes an element that has just appeared ignore keys and clicks for a moment. @param {HTMLElement} element */
export function readFirst(element) {
  element.ariaBusy = "true";
  setTimeout(() => element.removeAttribute("aria-busy"), READING_MS);
  /** @param {Event} event */
  function swallow(event) {
    if (!element.ariaBusy) return;
    event.preventDefault();
    event.stopPropagation();
  }
  element.addEventListener("click", swallow, { capture: true });
  return element;
}
