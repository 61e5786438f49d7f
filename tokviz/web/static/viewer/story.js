// "Why this split?": the model's reasoning for one word, and the word's way through the pipeline.

import { button, counted, facts, fill, fold, h, notice, number } from "./dom.js";

const shown = (text) => text.replaceAll(" ", "·");
const piece = (text, style = "") => h("bdi", { class: `tv-piece ${style}` }, shown(text));

/** `index` is the selected token, counted as the explanation's `first_token` is. */
export function storyOf({ note, stages, patterns, words: [word] }, index) {
  const chosen = word && index - word.first_token;
  const cut = Boolean(word?.before || word?.after);
  return [
    cut && neighbors(word),
    note !== "" && notice("plain", note),
    word?.reason ? h("p", { class: "tv-reason" }, word.reason) : null,
    word?.merges.length > 0 && mergeTree(word, chosen),
    word?.scores.length > 0 && scores(word, chosen),
    word?.matches.length > 0 && matches(word),
    cut && patterns.length > 0 && fold("Split pattern", patterns.map((each) => h("p", { class: "tv-mono" }, each))),
    stages.length > 0 && [
      h("h3", {}, "Through the pipeline"),
      h("div", { class: "tv-stages" }, facts(stages.map(stage))),
    ],
  ];
}

function neighbors({ before, text, after }) {
  return h("p", {}, before && piece(before), piece(text, "tv-c1"), after && piece(after));
}

function stage({ name, steps, parts }) {
  const part = ({ text, was }) => {
    if (was === null) return piece(text);
    return h(
      "span",
      { class: "tv-changed" },
      was && h("del", {}, shown(was)),
      text && h("ins", {}, shown(text)),
    );
  };
  const joined = name === "normalizer" ? "tv-joined" : null;
  const result = h("div", { class: joined }, parts.length ? parts.map(part) : "none");
  return [name, [result, steps !== "" && h("small", { class: "tv-muted" }, steps)]];
}

function scores(word, chosen) {
  const row = (text, place) => [
    word.scores[place]?.toFixed(2) ?? "",
    piece(text, place === chosen ? "tv-c1" : ""),
  ];
  return facts([["Score", "Piece"], ...word.piece_texts.map(row)]);
}

function matches(word) {
  const row = (match) => [piece(match.rest), match.piece === null ? "no piece" : piece(match.piece, "tv-c1")];
  return facts([["What is left", "Its longest piece"], ...word.matches.map(row)]);
}

/** The symbols in a row, and under them each merge, as wide as what it joins. A slider steps through them. */
function mergeTree({ symbol_texts: symbols, merges, ids }, chosen) {
  const depths = symbols.map(() => 1);
  const cell = (children, row, start, end, attributes) =>
    h("div", { style: `grid-area: ${row} / ${start + 1} / auto / ${end + 1}`, ...attributes }, children);
  const leaves = symbols.map((symbol, place) => cell(h("bdi", {}, shown(symbol)), 1, place, place + 1));
  const topmost = [...leaves];
  const nodes = merges.map(({ text, rank, start, end }, place) => {
    const depth = Math.max(...depths.slice(start, end)) + 1;
    depths.fill(depth, start, end);
    const label = [h("bdi", {}, shown(text)), h("small", {}, `rank ${number(rank)}`)];
    const node = cell(label, depth, start, end, { onclick: () => go(place + 1) });
    topmost.fill(node, start, end);
    return node;
  });
  const tokens = [...new Set(topmost)];
  if (tokens.length === ids.length) tokens[chosen]?.setAttribute("aria-current", "true");
  const tree = h(
    "div",
    { class: "tv-tree", tabindex: 0, role: "group", "aria-label": "Merge tree" },
    leaves,
    nodes,
  );
  const slider = h("input", {
    type: "range",
    min: 0,
    max: merges.length,
    "aria-label": "Merges done",
    oninput: () => go(slider.valueAsNumber),
  });
  const caption = h("p", { role: "status" });

  function go(wanted) {
    slider.value = wanted;
    const done = slider.valueAsNumber;
    nodes.forEach(
      (node, place) => (node.className = place >= done ? "tv-later" : place === done - 1 ? "tv-now" : ""),
    );
    if (!done) return fill(caption, `${counted(symbols.length, "symbol")}, before any merge.`);
    const { left, right, rank, beat } = merges[done - 1];
    const rivals = beat.map((pair, place) => [
      place ? " and " : ", before ",
      [piece(pair.left), "+", piece(pair.right), ` (rank ${number(pair.rank)})`],
    ]);
    fill(
      caption,
      `Merge ${done} of ${merges.length}: `,
      piece(left),
      "+",
      piece(right),
      ` has rank ${number(rank)}`,
      rivals,
      ".",
    );
  }

  go(merges.length);
  const stepper = h(
    "div",
    { class: "tv-stepper" },
    button("tv-button", () => go(slider.valueAsNumber - 1), "‹", { "aria-label": "Previous merge" }),
    slider,
    button("tv-button", () => go(slider.valueAsNumber + 1), "›", { "aria-label": "Next merge" }),
  );
  return h("div", {}, tree, h("div", { class: "tv-merge-step" }, stepper, caption));
}
