// The tokens of one drawing: scrolling, pointing, the keyboard and highlights.

import { blockBounds, blockHtml, shownTokens } from "./blocks.js";
import { h } from "./dom.js";
import { countBelow } from "./positions.js";
import { BlockWindow } from "./window.js";

const PAUSE_MILLISECONDS = 300;

const segmentElements = (block) => [...block.querySelectorAll(".tv-text > span")];
const tokenElements = (block) => [...block.querySelectorAll("[data-token]")];

export class TokenView {
  drawing = null;
  selected = null;
  #blocks = [0];
  #highlights = new Map();
  #painted = [];
  #window;
  #putOff = null;

  /** `onPoint` gets the span under the pointer or null; `onSelect` gets a token's index or null. */
  constructor({ onPoint, onSelect }) {
    this.onPoint = onPoint;
    this.onSelect = onSelect;
    this.element = h("div", {
      class: "tv-view",
      tabindex: 0,
      role: "group",
      "aria-label": "Tokens. The arrow keys move from one to the next.",
      onmouseover: (event) => this.#point(this.#target(event.target)),
      onmouseleave: () => this.#point(null),
      onclick: (event) => this.#click(this.#target(event.target)),
      onkeydown: (event) => this.#key(event),
    });
    this.#window = new BlockWindow(this.element, () => this.#paint());
  }

  get belowWindow() {
    return this.element.getBoundingClientRect().top > innerHeight;
  }

  /** `position` is a character to keep in sight, such as the caret. `later` waits for a pause or a scroll. */
  show(drawing, position, later = false) {
    this.drawing = drawing;
    this.selected = null;
    this.#highlights.clear();
    this.#putOff?.cancel();
    if (!later) return this.#draw(position);
    const draw = () => {
      cancel();
      this.#draw(position);
    };
    const cancel = () => {
      clearTimeout(pause);
      removeEventListener("scroll", draw);
      this.#putOff = null;
    };
    const pause = setTimeout(draw, PAUSE_MILLISECONDS);
    addEventListener("scroll", draw);
    this.#putOff = { draw, cancel };
  }

  #draw(position) {
    const { drawing } = this;
    const blocks = (this.#blocks = drawing ? blockBounds(drawing) : [0]);
    this.element.classList.toggle("tv-beside", blocks.length > 2 && drawing.showsIds);
    const width = Math.max(this.element.clientWidth, 300);
    const guesses = blocks.slice(1).map((to, block) => {
      const tokens = drawing.firsts[to] - drawing.firsts[blocks[block]];
      return 30 + Math.round((tokens * (drawing.chips ? 2800 : 2100)) / width);
    });
    const segment = guesses.length && position !== undefined ? drawing.segmentAt(position) : undefined;
    const htmlOf = (block) => blockHtml(drawing, blocks[block], blocks[block + 1]);
    this.#window.show(guesses, htmlOf, segment === undefined ? undefined : this.#blockOf(segment));
    if (segment !== undefined) this.reveal(segment);
  }

  drawNow() {
    this.#putOff?.draw();
  }

  reveal(segment) {
    this.drawNow();
    if (segment >= this.drawing.segmentCount) return;
    this.#window.reveal(this.#blockOf(segment), () => this.#segmentElement(segment));
  }

  /** Give the class `name` to the segments and ids that hold the span's characters, or to none. */
  highlightSpan(name, span) {
    const drawing = span && this.drawing;
    this.#highlight(
      name,
      drawing && { segments: drawing.segmentsOver(span), tokens: drawing.tokensOver(span) },
    );
  }

  /** The same for tokens, given by their rising indexes. */
  highlightTokens(name, indexes) {
    const runs = [];
    for (const index of indexes) {
      if (runs.at(-1)?.[1] === index) runs.at(-1)[1]++;
      else runs.push([index, index + 1]);
    }
    const segmentsOf = ([from, to]) => [this.drawing.segmentOf(from), this.drawing.segmentOf(to - 1) + 1];
    this.#highlight(name, ...runs.map((tokens) => ({ segments: segmentsOf(tokens), tokens })));
  }

  select(token) {
    this.selected = token;
    this.highlightTokens("tv-selected", token === null ? [] : [token]);
    if (token !== null) this.bringIntoSight(this.drawing.segmentOf(token));
  }

  /** The page scrolls too, to keep it clear of the window's edge, the steppers and a phone's inspector. */
  bringIntoSight(segment) {
    this.reveal(segment);
    const box = this.#segmentElement(segment)?.getClientRects()[0];
    const { scrollMarginTop, scrollMarginBottom } = getComputedStyle(this.element);
    const [ceiling, floor] = [parseFloat(scrollMarginTop), innerHeight - parseFloat(scrollMarginBottom)];
    if (box) scrollBy(0, Math.min(box.top - ceiling, Math.max(box.bottom - floor, 0)));
  }

  #highlight(name, ...ranges) {
    if (ranges[0]) this.#highlights.set(name, ranges);
    else if (!this.#highlights.delete(name)) return;
    this.#paint();
  }

  #paint() {
    if (this.#putOff) return;
    for (const [element, name] of this.#painted.splice(0)) element.classList.remove(name);
    const all = [...this.#highlights].flatMap(([name, ranges]) =>
      ranges.map((range) => ({ name, ...range })),
    );
    for (const { name, segments, tokens } of all) {
      for (const [block, element] of this.#window.drawn) {
        const from = this.#blocks[block];
        if (segments[1] <= from || segments[0] >= this.#blocks[block + 1]) continue;
        const shown = shownTokens(this.drawing, from, this.#blocks[block + 1]);
        const ids = tokenElements(element).slice(...tokens.map((token) => countBelow(shown, token)));
        const texts = this.drawing.chips ? [] : segmentElements(element);
        for (const each of [...ids, ...texts.slice(Math.max(segments[0] - from, 0), segments[1] - from)]) {
          each.classList.add(name);
          this.#painted.push([each, name]);
        }
      }
    }
  }

  #blockOf(segment) {
    return countBelow(this.#blocks, segment + 1) - 1;
  }

  #segmentElement(segment) {
    const block = this.#blockOf(segment);
    const element = this.#window.drawn.get(block);
    return element && segmentElements(element)[segment - this.#blocks[block]];
  }

  /** The segment that an element draws, and its tokens: all of them, or the one whose id or chip it is. */
  #target(element) {
    const [block, drawn] = [...this.#window.drawn].find(([, each]) => each.contains(element)) ?? [];
    if (block === undefined) return null;
    const from = this.#blocks[block];
    const id = element.closest("[data-token]");
    if (id) {
      const token = shownTokens(this.drawing, from, this.#blocks[block + 1])[tokenElements(drawn).indexOf(id)];
      return { segment: this.drawing.segmentOf(token), tokens: [token, token + 1] };
    }
    const span = element.closest(".tv-text > span");
    if (!span) return null;
    const segment = from + segmentElements(drawn).indexOf(span);
    return { segment, tokens: this.drawing.tokensOf(segment) };
  }

  #point(target) {
    this.#highlight(
      "tv-lit",
      target && { segments: [target.segment, target.segment + 1], tokens: target.tokens },
    );
    this.onPoint(target && this.drawing.spanOf(target.segment));
  }

  /** Clicking again goes on to the next of the tokens that share the characters. */
  #click(target) {
    if (!target || target.tokens[0] === target.tokens[1]) return;
    const [first, last] = target.tokens;
    const again = this.selected !== null && this.selected >= first && this.selected + 1 < last;
    this.onSelect(again ? this.selected + 1 : first);
  }

  #key(event) {
    if (!this.drawing?.count || event.altKey || event.ctrlKey || event.metaKey) return;
    const last = this.drawing.count - 1;
    const move = (step) => (this.selected === null ? this.#firstInSight() : step());
    const token = {
      ArrowLeft: () => move(() => Math.max(this.selected - 1, 0)),
      ArrowRight: () => move(() => Math.min(this.selected + 1, last)),
      ArrowUp: () => move(() => this.#onNextLine(-1)),
      ArrowDown: () => move(() => this.#onNextLine(1)),
      Home: () => 0,
      End: () => last,
      Escape: () => null,
    }[event.key]?.();
    if (token === undefined) return;
    event.preventDefault();
    this.onSelect(token === null ? null : Math.min(token, last));
  }

  #firstInSight() {
    const top = this.element.getBoundingClientRect().top;
    const spans = segmentElements(this.element);
    return this.#target(spans.find((span) => span.getBoundingClientRect().top >= top) ?? spans[0]).tokens[0];
  }

  /** The token nearest to the selected one on the line above (-1) or below (1). */
  #onNextLine(direction) {
    const start = this.drawing.segmentOf(this.selected);
    this.reveal(start);
    const boxOf = (segment) => this.#segmentElement(segment)?.getClientRects()[0];
    const origin = boxOf(start);
    let best = null;
    for (let segment = start + direction, box; origin && (box = boxOf(segment)); segment += direction) {
      const [first, last] = this.drawing.tokensOf(segment);
      if (first === last || Math.abs(box.top - origin.top) < 12) continue;
      if (best && Math.abs(box.top - best.top) >= 12) break;
      const distance = Math.abs(box.left - origin.left);
      if (!best || distance < best.distance) best = { token: first, top: box.top, distance };
    }
    return best?.token ?? this.selected;
  }
}
