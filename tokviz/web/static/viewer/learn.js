// @ts-check
// The two panels for a newcomer: the examples of viewer/lessons.py, and the legend.

import { button, facts, fill, h } from "./dom.js";

/** @typedef {{ title: string, sentence: string, link: string }} Lesson */

/** @param {string} style @param {string} inside HTML, as blocks.js writes it. */
const token = (style, inside) => `<span class="${style}">${inside}</span>`;
/** @param {string} kind @param {string} tone @param {string} text */
const loss = (kind, tone, text) => token("tv-c0", `<u class="tv-${kind}" data-tone="${tone}">${text}</u>`);

const MARKS = [
  [
    token("tv-c0", "to") + token("tv-c1", "ken"),
    "A new color starts the next token. Which color it is means nothing.",
  ],
  [
    '<span class="tv-c2" data-tokens="3">🍵</span>',
    "The small number counts the tokens that share these characters. Chips shows each.",
  ],
  ["tea", "No token covers this text, as with BERT's spaces."],
  [
    token(
      "tv-c3",
      '<i class="tv-space"> </i><i class="tv-tab">\t</i><i class="tv-cr"></i><i class="tv-lf"></i>',
    ),
    "A space, a tab, a carriage return and a line feed.",
  ],
  [
    "Ġ Ċ ▁",
    "In a piece, Ġ is a space and Ċ a line feed: each byte is spelled as a letter. ▁ is SentencePiece's space.",
  ],
  ["##ing", "A piece of WordPiece that continues a word."],
  [token("tv-c4", '<i class="tv-hidden">U+200B</i>'), "A character that would be invisible."],
  [token("tv-special", "[SEP]"), "A special token that is in the text."],
  [token("tv-added tv-inserted", "[CLS]"), "A special token that the tokenizer added."],
  [loss("unknown", "bad", "🍵"), "Lost: it became the unknown token."],
  [loss("dropped", "bad", "tea"), "Lost: it was dropped."],
  [loss("normalized", "warn", "é"), "It comes back as other characters."],
  [loss("case", "warn", "Tea"), "It comes back in another letter case."],
  [loss("whitespace", "warn", "   "), "White space that does not come back as it was."],
  [token("tv-c0", "a<u></u>,"), "Something comes back here that was not in the text."],
  [token("tv-cut tv-over", "tea"), "Past the limit."],
  [
    token("tv-c1 tv-shared", "a") + token("tv-c2 tv-differs", "b"),
    "What two prompts share, and where they part.",
  ],
  [token("tv-template", "user"), "Text that a chat's template wrote."],
  [token("tv-c2 tv-trained", "Yes"), "What a model is trained on."],
  [token("tv-masked", "[masked]"), "The label -100, which hides an id."],
  [token("tv-bytes", "\\x8d"), "Bytes that form no character."],
  [token("tv-invalid", "[no id]"), "An id outside the vocabulary."],
  [token("tv-c5 tv-drift", "ello"), "Ids that their own text would not encode to."],
  [
    token("tv-p0", "a") + token("tv-p2", "b") + token("tv-p4", "c"),
    "In a response: the stronger the fill and line, the less likely the token.",
  ],
];

/** @param {HTMLElement} panel */
export function legendButton(panel) {
  const sample = (/** @type {string} */ html) =>
    Object.assign(h("div", { class: "tv-text" }), { innerHTML: html });
  return opener("tv-link", "Legend", panel, () =>
    MARKS.map(([html, words]) => facts([[sample(html), words]])),
  );
}

/** @param {HTMLElement} panel @param {Lesson[]} lessons @param {(lesson: Lesson) => void} teach */
export function examplesButton(panel, lessons, teach) {
  /** @param {Lesson} lesson */
  const entry = (lesson) => {
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      event.stopPropagation(); // Or it would be followed again, as any link to the viewer is.
      toggle.click();
      toggle.focus();
      teach(lesson);
    };
    const link = h("a", { class: "tv-link", href: lesson.link, onclick }, lesson.title);
    return h("p", {}, link, h("br"), lesson.sentence);
  };
  /** @type {HTMLElement} */
  const toggle = opener("tv-button", "Examples", panel, () => lessons.map(entry));
  return toggle;
}

/** @param {string} style @param {string} label @param {HTMLElement} panel @param {() => Node[]} content */
function opener(style, label, panel, content) {
  const toggle = () => {
    panel.hidden = !panel.hidden;
    element.setAttribute("aria-expanded", String(!panel.hidden));
    fill(panel, !panel.hidden && content());
    panel.scrollIntoView({ block: "nearest" });
  };
  /** @type {HTMLElement} */
  const element = button(style, toggle, label, { "aria-expanded": "false", "aria-controls": panel.id });
  return element;
}
