// @ts-check
// Asks about a text by what has changed since the last answer, and about all of it where that will not do.

import { sharedEnds } from "./history/difference.js";
import { CodePoints } from "./positions.js";
import { patched } from "./splice.js";

/** @typedef {{ content: string }} Question With the tokenizers and the switches. */

const CONTEXT = 2000; // On either side of an edit. The server looks in it for places to join the picture.
const LONGEST_EDIT = 20_000;

export class Edits {
  /** @type {{ question: Question, answer: any } | null} */
  #last = null;
  #points = new CodePoints("");

  /** @param {import("./server.js").Server} server */
  constructor(server) {
    this.server = server;
  }

  /** The answer is a whole one, however it came. @param {Question} question */
  async answerTo(question) {
    const answer = (await this.#byEdit(question)) ?? (await this.server.call("tokenize", question));
    this.#last = { question, answer };
    return answer;
  }

  /** @param {Question} question */
  async #byEdit(question) {
    if (!this.#last) return null;
    const { question: asked, answer } = this.#last;
    const [{ content: old, ...oldSwitches }, { content, ...switches }] = [asked, question];
    const totals = answer.drawings?.map((/** @type {any} */ drawing) => drawing.totals);
    if (!totals?.every(Boolean) || JSON.stringify(switches) !== JSON.stringify(oldSwitches)) return null;
    this.#points = new CodePoints(old, this.#points);
    const edit = editBetween(this.#points, content);
    if (!edit) return null;
    const { patch } = await this.server.call("edit", { ...switches, ...edit, totals });
    return patch && patched(answer, patch);
  }
}

/**
 * As web/viewer/patch.py has it, or null if it would save nothing.
 * @param {CodePoints} points Of the old text.
 * @param {string} text
 */
function editBetween(points, text) {
  const old = points.string;
  // No place may fall between the two UTF-16 units of one character.
  const splits = (/** @type {number} */ unit) => Number((old.codePointAt(unit - 1) ?? 0) > 0xffff);
  let [head, tail] = sharedEnds(old, text);
  head -= splits(head);
  tail -= splits(old.length - tail);
  const [removed, typed] = [old, text].map((each) => each.slice(head, each.length - tail));
  const edges = [Math.max(head - CONTEXT, 0), old.length - Math.max(tail - CONTEXT, 0)];
  const [start, end] = [edges[0] - splits(edges[0]), edges[1] + splits(edges[1])];
  if (removed.length + typed.length > LONGEST_EDIT || end - start + typed.length >= text.length) return null;
  return {
    before: old.slice(start, head),
    removed,
    typed,
    after: old.slice(old.length - tail, end),
    skipped: points.pointAt(start),
    remaining: points.pointAt(old.length) - points.pointAt(end),
  };
}
