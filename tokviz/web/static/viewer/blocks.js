// A drawing as blocks of a few hundred segments, each of which becomes HTML only when it is near the window.
// In a block, the nth span of .tv-text is its nth segment. What holds a token's id has `data-token`,
// and no number: that would change, for the rest of the block, with each token that is typed.

import { counted, escaped } from "./dom.js";
import { countBelow } from "./positions.js";

const FEWEST_SEGMENTS = 80;
const MOST_SEGMENTS = 320;
const MOST_CHARACTERS = 4000;
const MOST_TOKENS = 900;
// One segment can be a whole text: an endless unknown word, or a million dropped spaces.
const SEGMENT_CHARACTERS = 600;
const SEGMENT_TOKENS = 200;

const LETTER = /[\p{L}\p{Nd}]/u;
const RIGHT_TO_LEFT =
  /(?!\p{Nd})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

const WHITE_SPACE = {
  "\t": '<i class="tv-tab">\t</i>',
  "\r": '<i class="tv-cr"></i>',
  "\n": '<i class="tv-lf"></i>\n',
};

/** Where each block starts, and where the last ends. Blocks end with a line, or else a word, if they can. */
export function blockBounds(drawing) {
  const { bounds, firsts, segmentCount, text } = drawing;
  const stops = [...drawing.headings.map(({ token }) => headingSegment(drawing, token)), segmentCount];
  const blocks = [0];
  let from = 0;
  for (const stop of stops) {
    while (from < stop) {
      const byCharacters = countBelow(bounds, bounds[from] + MOST_CHARACTERS);
      const byTokens = countBelow(firsts, firsts[from] + MOST_TOKENS);
      let to = Math.min(stop, from + MOST_SEGMENTS, byCharacters, byTokens);
      if (to < stop) {
        const after = (segment) => text.slice(bounds[segment], bounds[segment] + 1);
        let end = firstOfLine(drawing, from + FEWEST_SEGMENTS, to);
        if (end === to) while (end > to - 40 && after(end) !== " ") end--;
        to = Math.min(to, end);
      }
      blocks.push((from = to));
    }
  }
  // A last heading with nothing under it, such as an empty row's, needs a block too.
  if (stops.at(-2) === segmentCount) blocks.push(segmentCount);
  return blocks;
}

/** The first of these segments that starts a line, or else `to`. */
function firstOfLine({ bounds, text }, from, to) {
  if (from >= to) return from;
  const start = text.unitAt(Math.max(bounds[from] - 1, 0));
  const stretch = text.string.slice(start, text.unitAt(bounds[to - 1]));
  for (let end = 0; (end = stretch.indexOf("\n", end) + 1); ) {
    const place = text.pointAt(start + end);
    const segment = Math.max(countBelow(bounds, place), from);
    if (bounds[segment] === place) return segment;
  }
  return to;
}

const headingSegment = (drawing, token) => Math.min(drawing.segmentOf(token), drawing.segmentCount);

export function blockHtml(drawing, from, to) {
  const headings = drawing.headings
    .filter(({ token }) => token >= drawing.firsts[from] && headingSegment(drawing, token) === from)
    .map(({ title, about }) => `<div class="tv-heading"><b>${escaped(title)}</b> ${escaped(about)}</div>`);
  let segments = "";
  let ids = "";
  for (let segment = from; segment < to; segment++) {
    const [first, last] = drawing.tokensOf(segment);
    let shown = "";
    for (const token of shownTokens(drawing, segment, segment + 1)) {
      shown += (drawing.chips ? chipHtml : idHtml)(drawing, token);
    }
    if (last - first > SEGMENT_TOKENS) shown += more(last - first - SEGMENT_TOKENS, "token");
    if (drawing.chips) segments += chipsHtml(drawing, segment, shown);
    else [segments, ids] = [segments + segmentHtml(drawing, segment), ids + shown];
  }
  const idsHtml = drawing.showsIds ? `<div class="tv-ids">${ids}</div>` : "";
  return `${headings.join("")}<div class="tv-text">${segments}</div>${idsHtml}`;
}

/** The tokens whose ids these segments show, in order. */
export function shownTokens({ firsts }, from, to) {
  const tokens = [];
  for (let segment = from; segment < to; segment++) {
    const last = Math.min(firsts[segment + 1], firsts[segment] + SEGMENT_TOKENS);
    for (let token = firsts[segment]; token < last; token++) tokens.push(token);
  }
  return tokens;
}

const more = (count, what) => `<i class="tv-more">${counted(count, `more ${what}`)}</i> `;

function tokenClasses(drawing, token) {
  let classes = drawing.isCut(token) ? " tv-over" : "";
  if (drawing.trained?.[token]) classes += " tv-trained";
  if (drawing.template?.[token]) classes += " tv-template";
  if (drawing.drift?.flags[token]) classes += " tv-drift";
  if (token < drawing.shared) classes += " tv-shared";
  return classes;
}

function cutClass(drawing, first, last) {
  const differs = drawing.shared >= first && drawing.shared < last ? " tv-differs" : "";
  return drawing.cut?.from >= first && drawing.cut.from < last && drawing.isCut(drawing.cut.from)
    ? ` tv-cut${differs}`
    : differs;
}

function idHtml(drawing, token) {
  return `<span class="${tokenClasses(drawing, token)}" data-token>${drawing.idOf(token) ?? "–"}</span> `;
}

function segmentHtml(drawing, segment) {
  const [first, last] = drawing.tokensOf(segment);
  const [start, end] = drawing.spanOf(segment);
  let classes = drawing.styleNames[drawing.styles[segment]] + cutClass(drawing, first, last);
  let inside = textHtml(drawing, segment);
  if (last > first) classes += tokenClasses(drawing, last - 1);
  if (last > first && start === end) {
    classes += " tv-inserted";
    inside += marked(drawing.labelOf(first));
  }
  // A line wraps before a token's leading space, not after it, where the space would look like a token.
  const leads = /^ \S/.test(drawing.text.slice(start, Math.min(start + 2, end)));
  const several = last - first > 1 ? ` data-tokens="${last - first}"` : "";
  return `${leads ? "<wbr>" : ""}<span class="${classes}${leads ? " tv-leads" : ""}"${several}>${inside}</span>`;
}

function chipHtml(drawing, token) {
  const id = drawing.idOf(token) ?? "";
  const style = drawing.styleOf(token);
  const classes = style + tokenClasses(drawing, token) + cutClass(drawing, token, token + 1);
  const label = `<bdi>${labelHtml(drawing.labelOf(token))}</bdi><small>${id}</small>`;
  return `<span class="tv-chip ${classes}" data-token>${label}</span>`;
}

/** Among right-to-left letters, an escape would lose its backslash to the other side. */
function labelHtml(label) {
  const html = marked(label);
  return RIGHT_TO_LEFT.test(label) ? html.replace(/\\[\\\w]+/g, '<bdi dir="ltr">$&</bdi>') : html;
}

/** A chip shows what the model gets, so the user's own text is put beside it wherever the two differ. */
function chipsHtml(drawing, segment, chips) {
  const [first, last] = drawing.tokensOf(segment);
  const [firstMark, lastMark] = drawing.marksOf(segment);
  const differs = lastMark > firstMark || last - first > 1;
  const original = differs ? `<bdi class="tv-original">${textHtml(drawing, segment)}</bdi>` : "";
  const text = drawing.text.slice(...drawing.spanOf(segment));
  const letter = text.match(LETTER)?.[0];
  const direction = letter ? ` class="tv-${RIGHT_TO_LEFT.test(letter) ? "rtl" : "ltr"}"` : "";
  const group = `<span class="tv-group${differs ? " tv-framed" : ""}">${original.replaceAll("\n", "")}${chips}</span>`;
  return `<span>${differs || chips ? `<span${direction}>${group}</span>` : ""}${text.endsWith("\n") ? "\n" : ""}</span>`;
}

function textHtml(drawing, segment) {
  const [start, wholeEnd] = drawing.spanOf(segment);
  const end = Math.min(wholeEnd, start + SEGMENT_CHARACTERS);
  const [firstMark, lastMark] = drawing.marksOf(segment);
  let html = "";
  let place = start;
  for (let index = firstMark; index < lastMark && drawing.marks.starts[index] <= end; index++) {
    const mark = drawing.mark(index);
    const [left, right] = [Math.max(mark.start, start), Math.min(mark.end, end)];
    html += partHtml(drawing, place, left);
    html += `<u class="tv-${mark.kind}" data-tone="${mark.tone}" title="${escaped(mark.cause)}">${partHtml(drawing, left, right)}</u>`;
    place = right;
  }
  return html + partHtml(drawing, place, end) + (end < wholeEnd ? more(wholeEnd - end, "character") : "");
}

function partHtml({ text, hidden }, start, end) {
  let html = "";
  for (let index = countBelow(hidden, start); hidden[index] < end; index++) {
    const point = text.slice(hidden[index], hidden[index] + 1).codePointAt(0);
    html += marked(text.slice(start, hidden[index]));
    html += `<i class="tv-hidden">U+${point.toString(16).toUpperCase().padStart(4, "0")}</i>`;
    start = hidden[index] + 1;
  }
  return html + marked(text.slice(start, end));
}

export function marked(text) {
  return escaped(text).replace(
    / +|[\t\r\n]/g,
    (found) => WHITE_SPACE[found] ?? `<i class="tv-space">${found}</i>`,
  );
}
