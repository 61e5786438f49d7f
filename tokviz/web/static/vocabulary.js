// @ts-check
// The buttons in the Vocabulary tab's result (features/vocab/report.py): its pages, its files and its logit_bias.

import { copyButton, h } from "./viewer/dom.js";

/**
 * @param {object} gradio
 * @param {HTMLElement} gradio.element
 * @param {{ saved: string }} gradio.props
 * @param {(event: string, data?: object) => void} gradio.trigger
 * @param {(prop: string, onChange: () => void) => void} gradio.watch
 */
export function start({ element, props, trigger, watch }) {
  element.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    if (target.dataset.offset) {
      trigger("select", { offset: Number(target.dataset.offset) });
      if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
    } else if (target.dataset.save) trigger("submit", { kind: target.dataset.save });
  });
  watch("saved", () => props.saved && h("a", { href: props.saved, download: "" }).click());

  const map = () => element.querySelector("#vocabulary-variants p")?.textContent;
  const copy = copyButton("Copy", "Copy the map", map);
  const offerCopy = () => element.querySelector("#vocabulary-variants")?.append(copy);
  watch("value", offerCopy); // Gradio's redrawing takes it out.
  offerCopy();
}
