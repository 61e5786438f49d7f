// @ts-check
// Puts a patch (web/viewer/patch.py) into the answer that it was made for.

import { CodePoints, countBelow } from "./positions.js";

/**
 * @typedef {Uint8Array | Uint16Array | Int32Array} Column
 * @typedef {{ from: number, to: number, growth: number }} Stretch Of the old text, and how much it grew.
 */

/** @param {any} answer Which is left as it is. @param {any} patch */
export function patched(answer, patch) {
  return {
    drawings: answer.drawings.map((/** @type {any} */ old, /** @type {number} */ side) =>
      patchedDrawing(old, patch.drawings[side], patch),
    ),
    differing: patchedSpans(answer.differing, patch.differing, patch),
  };
}

/** @param {any} old @param {any} rows @param {Stretch} stretch */
function patchedDrawing(old, rows, stretch) {
  const [tokens, segments] = [rowsIn(old.starts, stretch), rowsIn(old.bounds, stretch)];
  const moreTokens = rows.ids.length - (tokens[1] - tokens[0]);
  return {
    ...old,
    cut: undefined,
    ...rows.whole,
    ...patchedSpans(old, rows, stretch),
    ids: spliced(old.ids, tokens, rows.ids),
    bounds: spliced(old.bounds, segments, rows.bounds, stretch.growth),
    firsts: spliced(old.firsts, segments, rows.firsts, moreTokens, tokens[0]),
    styles: spliced(old.styles, segments, rows.styles),
    hidden: spliced(old.hidden, rowsIn(old.hidden, stretch), rows.hidden, stretch.growth),
    labels: { ...old.labels, ...rows.labels },
    marks: patchedMarks(old.marks, rows.marks, stretch),
  };
}

/** @param {any} old @param {any} rows @param {Stretch} stretch */
function patchedMarks(old, rows, stretch) {
  const marks = rowsIn(old.starts, stretch);
  const [start, end] = marks.map((mark) => old.cameBackBounds[mark]);
  const quoted = new CodePoints(old.cameBack);
  const moreQuoted = [...rows.cameBack].length - (end - start);
  return {
    ...old,
    ...patchedSpans(old, rows, stretch),
    kinds: spliced(old.kinds, marks, rows.kinds),
    cameBack: quoted.slice(0, start) + rows.cameBack + quoted.slice(end, Infinity),
    cameBackBounds: spliced(old.cameBackBounds, marks, rows.cameBackBounds, moreQuoted, start),
  };
}

/** @param {any} old @param {any} rows @param {Stretch} stretch */
function patchedSpans(old, rows, stretch) {
  const replaced = rowsIn(old.starts, stretch);
  return {
    starts: spliced(old.starts, replaced, rows.starts, stretch.growth),
    ends: spliced(old.ends, replaced, rows.ends, stretch.growth),
  };
}

/** @param {Column} starts @param {Stretch} stretch */
const rowsIn = (starts, { from, to }) => [countBelow(starts, from), countBelow(starts, to)];

/**
 * [1, 2, 3] with [1, 2] replaced by [0, 1], a `shift` of 10 and an `origin` of 5, gives [1, 5, 6, 13].
 * @param {Column} column
 * @param {number[]} replaced
 * @param {Column} rows
 * @param {number} shift Added to what follows the rows.
 * @param {number} origin Added to the rows.
 */
function spliced(column, [first, last], rows, shift = 0, origin = 0) {
  const tail = column.subarray(last);
  const end = first + rows.length;
  const result = new Int32Array(end + tail.length);
  result.set(column.subarray(0, first));
  result.set(rows, first);
  result.set(tail, end);
  for (let index = first; index < end; index++) result[index] += origin;
  if (shift) for (let index = end; index < result.length; index++) result[index] += shift;
  return result;
}
