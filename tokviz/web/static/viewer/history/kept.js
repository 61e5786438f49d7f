// @ts-check
// The state and its timeline in the browser's session storage, which holds a few million characters.

import { store, stored } from "../../storage.js";
import { sharedEnds } from "./difference.js";
import { BOXES, Timeline, firstVersion } from "./timeline.js";

/**
 * @typedef {import("./timeline.js").Content} Content
 * @typedef {import("./timeline.js").Version} Version
 */

const STATE = "tokviz.viewer";
const TIMELINE = "tokviz.history";
const LONGEST_TO_TRY = [Infinity, 1e6, 1e5, 1e4, 0];

/** @returns {Record<string, unknown> | null} */
export const keptState = () => stored("sessionStorage", STATE, null);

/**
 * @param {Content} present
 * @returns {{ timeline: Timeline, shortened: boolean }}
 */
export function keptTimeline(present) {
  const { versions, index, shortened } = stored("sessionStorage", TIMELINE, {});
  if (!versions) return { timeline: new Timeline([firstVersion(present)], 0), shortened: false };
  versions[index].content = present;
  for (const [place, neighbor] of outwards(versions.length, index)) {
    const { content } = versions[place];
    for (const box of BOXES) {
      const [head, middle, tail] = content[box];
      const known = versions[neighbor].content[box];
      content[box] = known.slice(0, head) + middle + known.slice(known.length - tail);
    }
  }
  return { timeline: new Timeline(versions, index), shortened };
}

/**
 * What is on the page comes first. Of the other versions, the longest are left out until the rest fit.
 * @param {Content} state
 * @param {Timeline} timeline
 */
export function keep(state, timeline) {
  store("sessionStorage", TIMELINE, null);
  const present = keepState(state);
  const fitting = new Timeline([...timeline.versions], timeline.index);
  fitting.versions[fitting.index] = { ...fitting.present, content: present };
  for (const longest of LONGEST_TO_TRY) {
    for (let index = fitting.versions.length - 1; index >= 0; index--) {
      const { content } = fitting.versions[index];
      const tooLong = BOXES.some((box) => content[box].length > longest && content[box] !== present[box]);
      if (tooLong) fitting.drop(index);
    }
    const shortened = fitting.versions.length < timeline.versions.length;
    if (store("sessionStorage", TIMELINE, { ...asDifferences(fitting), shortened })) return;
  }
}

/** @param {Content} state @returns {Content} What fitted. */
function keepState(state) {
  const kept = { ...state, forgotten: false };
  for (const longest of BOXES.toSorted((one, other) => state[other].length - state[one].length)) {
    if (store("sessionStorage", STATE, kept)) return kept;
    Object.assign(kept, { [longest]: "", idsFrom: "", textFrom: "", forgotten: true });
  }
  store("sessionStorage", STATE, kept);
  return kept;
}

/**
 * Each version as what tells it from its neighbor, so that edits to a long text take little room.
 * @param {Timeline} timeline
 */
function asDifferences({ versions, index }) {
  /** @type {object[]} */
  const written = versions.map((version) => ({ ...version, content: null }));
  for (const [place, neighbor] of outwards(versions.length, index)) {
    const { content } = versions[place];
    const differences = BOXES.map((box) => {
      const [head, tail] = sharedEnds(content[box], versions[neighbor].content[box]);
      return [box, [head, content[box].slice(head, content[box].length - tail), tail]];
    });
    written[place] = { ...versions[place], content: { ...content, ...Object.fromEntries(differences) } };
  }
  return { versions: written, index };
}

/**
 * Each place but the present one, after its neighbor on the side of the present.
 * @param {number} count
 * @param {number} present
 */
function* outwards(count, present) {
  for (let place = present - 1; place >= 0; place--) yield [place, place + 1];
  for (let place = present + 1; place < count; place++) yield [place, place - 1];
}
