// @ts-check
// Find in the text, and go to a token. The browser's own search sees only the part that is drawn.

import { button, fill, h, number } from "./dom.js";

/**
 * @typedef {object} Side
 * @property {any} drawing
 * @property {import("./token_view.js").TokenView} view
 */

// Up to here, all is in sight, and the page does without one more control.
const FEW_TOKENS = 100;
const FEW_CHARACTERS = 600;

export class Find {
  /** @type {Map<Side, number[]>} Where each match starts, in UTF-16 units. */
  #matches = new Map();
  #step = 0;
  /** @type {[Side, number[]] | null} The present match, if it is in a box. */
  #match = null;

  /**
   * @param {HTMLElement} element
   * @param {() => Side[]} sides
   * @param {(side: Side, token: number) => void} onSelect
   * @param {(side: Side, span: number[]) => void} onEdit
   */
  constructor(element, sides, onSelect, onEdit) {
    this.element = element;
    this.drawn = () => sides().filter((side) => side.drawing);
    this.onSelect = onSelect;
    this.opener = button("tv-link", () => this.#open(), "Find", {
      title: "Find in the text, or go to a token (Ctrl+F)",
      hidden: true,
    });
    this.words = h("input", {
      type: "search",
      "aria-label": "Find in the text",
      placeholder: "Find in the text",
      spellcheck: "false",
      oninput: () => this.#search(true),
    });
    this.token = h("input", {
      type: "number",
      min: 1,
      "aria-label": "Go to token",
      placeholder: "Go to token",
    });
    this.status = h("span", { role: "status" });
    this.steppers = [
      button("tv-button", () => this.#stepBy(-1), "‹", { "aria-label": "Previous match" }),
      button("tv-button", () => this.#stepBy(1), "›", { "aria-label": "Next match" }),
    ];
    this.edit = button("tv-link", () => this.#match && onEdit(...this.#match), "Edit here");
    const close = button("tv-close", () => this.#close(), "✕", { "aria-label": "Close Find" });
    fill(element, this.words, this.steppers, this.status, this.edit, this.token, close);
    this.token.addEventListener("change", () => this.#goToToken());
    document.addEventListener("keydown", (event) => this.#key(event));
  }

  /** The drawings are new. */
  refresh() {
    const long = this.drawn().some(
      ({ drawing }) => drawing.count > FEW_TOKENS || drawing.length > FEW_CHARACTERS,
    );
    this.opener.hidden = !long;
    if (!this.element.hidden) this.#search(false);
  }

  #open() {
    this.element.hidden = false;
    this.words.focus();
    this.words.select();
    this.#search(false);
  }

  #close() {
    this.element.hidden = true;
    for (const { view } of this.drawn()) view.highlightSpan("tv-found", null);
    this.drawn()[0]?.view.element.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { key, target } = event;
    if (event.isComposing) return;
    if (key === "f" && (event.ctrlKey || event.metaKey) && !event.altKey) {
      if (!this.opener.offsetParent || target === this.words) return; // A second press is the browser's.
      this.#open();
    } else if (key === "Escape" && this.element.contains(/** @type {Node} */ (target))) this.#close();
    else if (key === "Enter" && target === this.words) this.#stepBy(event.shiftKey ? -1 : 1);
    else if (key === "Enter" && target === this.token) this.#goToToken();
    else return;
    event.preventDefault();
  }

  /** @param {boolean} fromStart Else the view stays where it is, as it should while the text is edited. */
  #search(fromStart) {
    const pattern = new RegExp(this.words.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
    /** @param {string} text */
    const startsIn = (text) =>
      this.words.value ? Array.from(text.matchAll(pattern), (found) => found.index) : [];
    const placed = this.drawn().filter(({ drawing }) => drawing.spansKnown);
    this.#matches = new Map(placed.map((side) => [side, startsIn(side.drawing.text.string)]));
    if (fromStart || this.#step >= this.#count) this.#step = 0;
    this.#point(fromStart);
  }

  /** A chat or ids give each tokenizer a text of its own, which may have fewer matches. */
  get #count() {
    return Math.max(0, ...Array.from(this.#matches.values(), (starts) => starts.length));
  }

  /** @param {number} direction */
  #stepBy(direction) {
    if (!this.#count) return;
    this.#step = (this.#step + direction + this.#count) % this.#count;
    this.#point(true);
  }

  /** @param {boolean} reveal */
  #point(reveal) {
    this.#match = null;
    for (const [side, starts] of [...this.#matches].reverse()) {
      const { drawing, view } = side;
      const start = starts[this.#step];
      const units = start === undefined ? null : [start, start + this.words.value.length];
      const span = units?.map((unit) => drawing.text.pointAt(unit));
      view.highlightSpan("tv-found", span);
      if (span && reveal) view.bringIntoSight(drawing.segmentsOver(span)[0]);
      if (span && drawing.editable) this.#match = [side, span];
    }
    this.edit.hidden = !this.#match;
    for (const stepper of this.steppers) stepper.disabled = !this.#count;
    const none = this.#matches.size ? "No match" : "No text is drawn";
    const place = this.#count ? `${number(this.#step + 1)} of ${number(this.#count)}` : none;
    this.status.textContent = this.words.value ? place : "";
  }

  /** Counted from 1, as the inspector's heading is, and in the tokenizer that is being inspected. */
  #goToToken() {
    const sides = this.drawn();
    const inspected = sides.find(({ view }) => view.selected !== null) ?? sides[0];
    if (!inspected || this.token.value === "") return;
    const { part } = inspected.drawing;
    const [wanted, count] = [this.token.valueAsNumber, part?.of ?? inspected.drawing.count];
    const exists = Number.isInteger(wanted) && wanted >= 1 && wanted <= count;
    this.status.textContent = exists ? "" : `Give a token from 1 to ${number(count)}`;
    if (!exists) return;
    // A pair's tokens are counted through both of its pictures.
    const first = sides.indexOf(inspected) - (inspected.drawing.second ? 0 : 1);
    for (const side of part ? sides.slice(first, first + 2) : [inspected]) {
      const token = wanted - 1 - (side.drawing.part?.from ?? 0);
      if (token >= 0 && token < side.drawing.count) this.onSelect(side, token);
    }
  }
}
