// @ts-check
// Keeps the jobs' long texts (`layout.text`) across a reload, which Gradio does unasked when a lost server returns.
// It also keeps their CRLF and CR, which a textarea turns into LF.

import { store, stored } from "./storage.js";
import { asShown, TextBox } from "./viewer/text_box.js";

const KEY = "tokviz.typed";
const UNCHANGED = { __type__: "update" };

/** By the id of its box, which begins with the job's name. @type {Record<string, string>} */
const kept = stored("sessionStorage", KEY, {});
store("sessionStorage", KEY, null); // The viewer's history has the first claim on the room.

// Gradio draws a tab only once it is visited, so a box that is not there still has what was kept.
addEventListener("pagehide", () => store("sessionStorage", KEY, kept));

for (const type of ["focusin", "paste", "drop", "input"]) {
  addEventListener(type, ({ target }) => keepText(target), { capture: true });
}

/**
 * From a box's first use on, keeps its text, and makes its `value`, which Gradio reads, the text as it came.
 * @param {EventTarget | null} textarea
 */
function keepText(textarea) {
  if (!(textarea instanceof HTMLTextAreaElement) || Object.hasOwn(textarea, "value")) return;
  const id = textarea.closest(".lay-text")?.id;
  if (!id) return;
  /** @type {TextBox} */
  const box = new TextBox(textarea, () => (kept[id] = box.value), undefined);
  box.set(asShown(kept[id] ?? "") === textarea.value ? (kept[id] ?? "") : textarea.value);
  Object.defineProperty(textarea, "value", {
    get: () => box.value,
    set(text) {
      kept[id] = text ?? "";
      box.set(kept[id]);
    },
  });
}

/** The values of these boxes as the page loads. @param {string[]} ids */
export const keptTexts = (ids) => ids.map((id) => kept[id] || UNCHANGED);

/**
 * Text in a closed fold would change the result unseen.
 * @param {string} job
 * @param {Element | null} tab
 */
export function unfoldKept(job, tab) {
  const id = Object.keys(kept).find((each) => each.startsWith(`${job}-`) && kept[each]);
  if (!id || tab?.querySelector(`#${id}:not(.lay-more *)`)) return;
  /** @type {HTMLElement | undefined} */ (tab?.querySelector(".lay-more > button:not(.open)"))?.click();
}
