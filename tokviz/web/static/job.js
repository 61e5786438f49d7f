// @ts-check
// Marks a job's result as old while the inputs differ from those that made it, or once one of its tokenizers
// has been trained anew, and hides an error once its inputs have changed. It needs no server.
// It also passes on a press of the button in a job's error.

import { announceSaved, onSaved } from "./picker/saved.js";
import { unfoldKept } from "./typed.js";

/**
 * @typedef {object} Run
 * @property {string} listener
 * @property {string} inputs
 * @property {((source: string) => boolean)[]} savedSince A test for each tokenizer saved since its start.
 */

/** Each listener's inputs as they are now. @type {Map<string, string>} */
const present = new Map();
/** The inputs of every run, by its ticket. @type {Run[]} */
const runs = [];

onSaved((isSaved) => runs.forEach((run) => run.savedSince.push(isSaved)));

// A short run may be over before the second click of a double click, which would then start another.
addEventListener(
  "click",
  (event) => {
    const starts = event.target instanceof Element && event.target.closest(".lay-main, [data-confirm]");
    if (starts && event.detail > 1) event.stopPropagation();
  },
  true,
);

// When a run's stream breaks, Gradio drops every event from then on, so no change of an input is heard of.
// This toast is all that it tells of that. It reloads the page once the server is back.
for (const toasts of document.querySelectorAll(".toast-wrap")) {
  new MutationObserver(() => {
    if (toasts.textContent?.includes("Connection to the server was lost")) {
      document.documentElement.dataset.serverLost = "";
    }
  }).observe(toasts, { childList: true, subtree: true });
}

/**
 * @param {object} heading
 * @param {HTMLElement} heading.element
 * @param {{ job: string }} heading.props
 * @param {(event: string, data: object) => void} heading.trigger
 * @param {(prop: string, then: () => void) => void} heading.watch
 */
export function start({ element, props, trigger, watch }) {
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.matches(`#${props.job}-job [data-confirm]`)) {
      trigger("submit", { confirmed: target.dataset.confirm });
    }
  });
  document.addEventListener("focusout", () => markError(props.job));
  unfoldKept(props.job, element.closest(".tabitem"));
  const drawn = () => {
    const { ticket, saved } = headerOf(props.job)?.dataset ?? {};
    if (saved) {
      announceSaved(saved);
      runs[Number(ticket)].savedSince.pop(); // Its own saving does not make it old.
    }
    mark(props.job);
  };
  watch("value", drawn);
  onSaved(() => mark(props.job));
  drawn();
}

/**
 * @param {string} job
 * @param {number} listener
 * @param {unknown[]} values
 */
export function noteInputs(job, listener, values) {
  present.set(`${job} ${listener}`, JSON.stringify(values.map(comparable)));
  mark(job);
  // While the user types, the error may be what they are reading from.
  if (!document.activeElement?.matches(".lay-control :is(textarea, [type=text])")) markError(job);
}

/**
 * The values for the server, with the run's ticket first and that of the result on the page last.
 * A result's heading brings its ticket back.
 * @param {string} job
 * @param {number} listener
 * @param {number[]} watched Positions among the inputs.
 * @param {number} count Of the inputs.
 * @param {unknown[]} values An empty place for the ticket, then the inputs.
 */
export function noteStart(job, listener, watched, count, [, ...values]) {
  const key = `${job} ${listener}`;
  const inputs = JSON.stringify(watched.map((position) => comparable(values[position])));
  present.set(key, inputs);
  const ticket = runs.push({ listener: key, inputs, savedSince: [] }) - 1;
  markError(job);
  return [ticket, ...values.slice(0, count), Number(headerOf(job)?.dataset.ticket ?? -1)];
}

/** @param {string} id A button's. */
export const press = (id) => document.getElementById(id)?.click();

/**
 * Gradio has several values for an empty control, and an upload is known by its path.
 * @param {any} value
 * @returns {unknown}
 */
function comparable(value) {
  if (Array.isArray(value)) return value.length ? value.map(comparable) : "";
  return value?.path ?? value ?? "";
}

/** @param {string} job */
const headerOf = (job) => document.getElementById(`${job}-heading`)?.querySelector("header");

/** @param {string} job */
function markError(job) {
  const last = runs.filter((run) => run.listener.startsWith(`${job} `)).pop();
  const old = last !== undefined && last.inputs !== present.get(last.listener);
  document.getElementById(`${job}-job`)?.toggleAttribute("data-old", old);
}

/** @param {string} job */
function mark(job) {
  const header = headerOf(job);
  const run = runs[Number(header?.dataset.ticket)];
  const named = [...(header?.querySelectorAll("h2 b") ?? [])].map((each) => each.textContent ?? "");
  const retrained = run?.savedSince.some((isSaved) => named.some(isSaved));
  const old = Boolean(run) && (retrained || run.inputs !== present.get(run.listener));
  document.getElementById(`${job}-heading`)?.toggleAttribute("data-old", old);
}
