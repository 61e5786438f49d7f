// A scrolling list of blocks that holds elements only for those in sight. Padding stands in for the rest.

import { h } from "./dom.js";
import { countBelow } from "./positions.js";

const MARGIN = 150;
const TALLEST = 12e6; // Browsers cannot lay out much more than this many pixels.

export class BlockWindow {
  /** Block index to its element. */
  drawn = new Map();
  #html = new WeakMap();
  #htmlOf;
  #heights = [];
  #tops = [0];
  #list = h("div");

  constructor(scroller, onDraw) {
    this.scroller = scroller;
    this.onDraw = onDraw;
    scroller.append(this.#list);
    scroller.addEventListener("scroll", () => this.#follow(), { passive: true });
    new ResizeObserver(() => requestAnimationFrame(() => this.#follow())).observe(scroller);
  }

  /** New content. `guesses` are the blocks' likely heights; `wanted` is a block to bring near. */
  show(guesses, htmlOf, wanted) {
    let [anchor, offset] = this.#anchor();
    if (wanted !== undefined && !this.drawn.has(wanted)) [anchor, offset] = [wanted, 0];
    this.#heights = guesses.map((guess) => Math.min(guess, TALLEST / guesses.length));
    this.#htmlOf = htmlOf;
    this.drawn = new Map();
    this.#draw(Math.min(anchor, guesses.length - 1), offset);
  }

  /** Scroll, no further than needed, to the element that `find` gives once its block is drawn. */
  reveal(block, find) {
    if (!this.drawn.has(block)) this.#draw(block, 0);
    const box = find()?.getBoundingClientRect();
    if (!box) return;
    const frame = this.scroller.getBoundingClientRect();
    const [above, below] = [box.top - frame.top - 12, box.bottom - frame.bottom + 12];
    if (above >= 0 && below <= 0) return;
    this.scroller.scrollTop += above < 0 ? above : Math.min(above, below);
    this.#draw(...this.#anchor());
  }

  #follow() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    if (!clientHeight) return;
    const atEnd = scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1;
    this.#draw(...(atEnd ? [this.#heights.length, 0] : this.#anchor()));
  }

  #anchor() {
    const block = this.#blockAt(this.scroller.scrollTop);
    return [block, this.scroller.scrollTop - this.#tops[block]];
  }

  #blockAt(height) {
    return Math.max(0, Math.min(countBelow(this.#tops, height + 1), this.#heights.length) - 1);
  }

  /** Measuring corrects the guesses, which moves what is in sight; the anchor block is held still. */
  #draw(anchor, offset) {
    const sight = parseFloat(getComputedStyle(this.scroller).maxHeight);
    const top = () => this.#tops[Math.max(anchor, 0)] + offset;
    let range = "";
    for (let pass = 0; pass < 12; pass++) {
      this.#sum();
      const start = Math.min(top(), this.#tops.at(-1) - sight);
      const first = this.#blockAt(start - MARGIN);
      const last = Math.min(this.#blockAt(start + sight + MARGIN), this.#heights.length - 1);
      this.#list.style.paddingBlock = `${this.#tops[first]}px ${this.#tops.at(-1) - this.#tops[last + 1]}px`;
      if (range === (range = `${first} ${last}`)) break;
      this.#place(first, last);
      for (const [block, element] of this.drawn)
        this.#heights[block] = element.offsetHeight || this.#heights[block];
    }
    if (Math.abs(this.scroller.scrollTop - top()) >= 1) this.scroller.scrollTop = top();
    this.onDraw();
  }

  #sum() {
    let total = 0;
    this.#tops = [0, ...this.#heights.map((height) => (total += height))];
  }

  /** An element whose HTML is unchanged stays where it is, so a keystroke lays out one block. */
  #place(first, last) {
    const kept = new Map([...this.drawn].filter(([block]) => block >= first && block <= last));
    const spare = new Set(this.#list.children);
    for (const element of kept.values()) spare.delete(element);
    this.drawn = new Map();
    for (let block = first; block <= last; block++) {
      let element = kept.get(block);
      if (!element) {
        const html = this.#htmlOf(block);
        element = [...spare].find((each) => this.#html.get(each) === html);
        if (!spare.delete(element)) {
          element = h("div", { class: "tv-block" });
          element.innerHTML = html;
          this.#html.set(element, html);
        }
      }
      this.drawn.set(block, element);
    }
    for (const element of spare) element.remove();
    [...this.drawn.values()].forEach((element, place) => {
      if (this.#list.children[place] !== element)
        this.#list.insertBefore(element, this.#list.children[place] ?? null);
    });
  }
}
