// One tokenizer's answer (render/drawing.py), with look-ups between characters, tokens and segments.
// Every range is a half-open [from, to].

import { CodePoints, countBelow } from "./positions.js";

export class Drawing {
  headings = [];

  /** `text` is what was asked about; an answer for ids or a chat brings its own. */
  constructor(answer, text) {
    Object.assign(this, answer);
    this.text = answer.text === undefined ? text : new CodePoints(answer.text);
    this.count = this.ids.length;
    this.segmentCount = this.styles.length;
    this.cameBack = new CodePoints(this.marks.cameBack ?? "");
  }

  segmentOf(token) {
    return countBelow(this.firsts, token + 1) - 1;
  }

  segmentAt(position) {
    return Math.max(0, Math.min(countBelow(this.bounds, position) - 1, this.segmentCount - 1));
  }

  tokensOf(segment) {
    return [this.firsts[segment], this.firsts[segment + 1]];
  }

  spanOf(segment) {
    return [this.bounds[segment], this.bounds[segment + 1]];
  }

  segmentsOver([start, end]) {
    if (start >= end || !this.spansKnown) return [0, 0];
    return [
      countBelow(this.bounds, start + 1) - 1,
      Math.min(countBelow(this.bounds, end), this.segmentCount),
    ];
  }

  /** The tokens that hold any of these characters. */
  tokensOver([start, end]) {
    const [first, last] = this.segmentsOver([start, end]);
    let [from, to] = [this.firsts[first], this.firsts[last]];
    while (from < to && this.ends[from] <= start) from++;
    while (from < to && this.starts[to - 1] >= end) to--;
    return [from, to];
  }

  /** The marks in a segment. One that covers no text belongs to the segment that ends there. */
  marksOf(segment) {
    const { starts, ends } = this.marks;
    const [start, end] = this.spanOf(segment);
    const opens = start === 0 && (end > 0 || (segment === 0 && this.length === 0));
    if (!this.spansKnown || (start === end && !opens)) return [0, 0];
    const from = opens ? 0 : countBelow(ends, start + 1);
    let to = countBelow(starts, end);
    while (to < ends.length && ends[to] <= end) to++;
    return [from, to];
  }

  mark(index) {
    const { starts, ends, kinds, names, cameBackBounds: bounds } = this.marks;
    const [kind, cause, tone = "plain"] = names[kinds[index]];
    const cameBack = bounds
      ? this.cameBack.slice(bounds[index], Math.min(bounds[index + 1], bounds[index] + 40))
      : "";
    return {
      start: starts[index],
      end: ends[index],
      kind,
      tone,
      cause: cameBack ? `${cause}: “${cameBack}”` : cause,
    };
  }

  /** Null where a response gives none. */
  idOf(token) {
    return this.response && this.ids[token] < 0 ? null : this.ids[token];
  }

  labelOf(token) {
    const { response } = this;
    return response ? response.labels[response.tokens.labels[token]] : this.labels[this.ids[token]];
  }

  styleOf(token) {
    return this.styleNames[this.response?.shades?.[token] ?? this.styles[this.segmentOf(token)]];
  }

  /** Whether its spans are places in a box. A chat's or ids' text is in none. */
  get editable() {
    return this.question.mode === "text" && this.spansKnown;
  }

  get showsIds() {
    return !this.chips && this.response?.hasIds !== false;
  }

  isAdded(token) {
    return token < this.added[0] || token >= this.count - this.added[1];
  }

  isCut(token) {
    return this.cut !== undefined && token >= this.cut.from && token < this.cut.to;
  }
}
