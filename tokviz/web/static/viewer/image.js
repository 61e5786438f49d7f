// @ts-check
// The tokens as a PNG. The browser draws a copy of them inside an SVG, so every script is shaped as on the page.

import { h } from "./dom.js";
import { shortName } from "./side.js";

const SCALE = 3;
const MARGIN = 8;
const TALLEST_WHOLE = 800; // Six such cards fit on a canvas.
const CONTROLS = ".tv-actions, .tv-link, .tv-selection, .tv-least-likely, .tv-side:not(:has(.tv-block))";
const POINTERS = ["tv-selected", "tv-lit", "tv-in-selection"];
const NOT_IN_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** @param {HTMLElement} tokens The element that holds the tokenizers' cards. */
export async function saveImage(tokens) {
  const copy = stillCopy(tokens);
  tokens.after(copy);
  const [width, height] = [Math.ceil(copy.getBoundingClientRect().width), copy.offsetHeight];
  copy.remove();
  copy.style.width = `${width}px`;
  // As wide as the window, so that the same media queries hold.
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${innerWidth}" height="${height}">
    <foreignObject width="100%" height="100%">${styledAs(tokens, copy)}</foreignObject></svg>`;
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg.replace(NOT_IN_XML, "\ufffd"))}`;
  await image.decode();
  const canvas = new OffscreenCanvas((width + 2 * MARGIN) * SCALE, (height + 2 * MARGIN) * SCALE);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = getComputedStyle(document.body).backgroundColor;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(SCALE, SCALE);
  context.drawImage(image, MARGIN, MARGIN);
  const href = URL.createObjectURL(await canvas.convertToBlob());
  h("a", { href, download: "tokens.png" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A copy without controls, no wider than it needs to be. @param {HTMLElement} tokens */
function stillCopy(tokens) {
  const copy = /** @type {HTMLElement} */ (tokens.cloneNode(true));
  copy.style.cssText += `position: fixed; left: 0; top: 0; width: max-content; max-width: ${tokens.offsetWidth}px`;
  const views = tokens.querySelectorAll(".tv-view");
  copy.querySelectorAll(".tv-view").forEach((view, index) => crop(view, views[index]));
  for (const head of copy.querySelectorAll(".tv-side-head")) head.setAttribute("style", "display: block");
  for (const input of copy.querySelectorAll("input"))
    input.parentElement?.replaceWith(h("b", { class: "tv-name" }, shortName(input.value)));
  for (const control of copy.querySelectorAll(CONTROLS)) control.remove();
  for (const each of copy.querySelectorAll(`.${POINTERS.join(", .")}`)) each.classList.remove(...POINTERS);
  return copy;
}

/**
 * Make a copied view show all of a short text, and of a long one what the original is scrolled to.
 * @param {Element} view
 * @param {Element} original
 */
function crop(view, original) {
  const { clientHeight, clientWidth, scrollHeight } = original;
  const blocks = [...original.querySelectorAll(".tv-block")].map((block) => block.getBoundingClientRect());
  if (!blocks.length) return;
  const drawn = blocks[blocks.length - 1].bottom - blocks[0].top;
  const whole = scrollHeight <= Math.min(drawn + 1, TALLEST_WHOLE);
  const shift = whole ? 0 : blocks[0].top - original.getBoundingClientRect().top;
  const height = whole ? "auto" : `${clientHeight}px`;
  view.setAttribute("style", `height: ${height}; max-height: none; overflow: hidden`);
  view.firstElementChild?.setAttribute("style", `margin-top: ${shift}px; max-width: ${clientWidth}px`);
}

/**
 * `copy` as XML, with the page's style sheets and inside the ancestors that their selectors ask for.
 * @param {HTMLElement} original
 * @param {HTMLElement} copy
 */
function styledAs(original, copy) {
  let outer = copy;
  for (let ancestor = original.parentElement; ancestor; ancestor = ancestor.parentElement) {
    const { localName, id, className } = ancestor;
    outer = h(localName, { id, class: className, style: "display: contents" }, outer);
  }
  // An extension's sheet may not be read.
  const sheets = [...document.styleSheets].filter(({ href }) => !href || href.startsWith(location.origin));
  const rules = sheets.flatMap((sheet) => Array.from(sheet.cssRules, (rule) => rule.cssText));
  outer.append(h("style", {}, rules.join("\n")));
  return new XMLSerializer().serializeToString(outer);
}
