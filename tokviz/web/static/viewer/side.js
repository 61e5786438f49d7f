// One tokenizer's card: its summary, its notes and its tokens.

import { button, copyButton, counted, fill, h, notice, number } from "./dom.js";
import { Picker } from "./picker.js";
import { countBelow } from "./positions.js";
import { leastLikelyStepper } from "./response.js";
import { TokenView } from "./token_view.js";

const MOST_NOTES = 20;
const CHAT_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct";
const CHAT_LEGEND = [
  ["tv-c0", "content"],
  ["tv-template", "template"],
  ["tv-c2 tv-trained", "trained"],
];
const LABELS_LEGEND = [
  ["tv-c2", "not trained"],
  ["tv-c2 tv-trained", "trained"],
];

export class Side {
  source = "";
  label = "";
  ready = false;
  loading = false;
  /** Its SecondPicture, once the second box has been drawn. */
  second = null;
  #loads = 0;
  #why = null;

  /** The main side's picker is placed by the page; the others hold their own, and can be removed. */
  constructor(owner, { onPoint, onRemove, isSecond = false }) {
    this.owner = owner;
    const name = onRemove ? "Tokenizer to compare" : "Tokenizer";
    this.picker = isSecond
      ? null
      : new Picker(
          name,
          owner.choices,
          (source = this.source || null) => (source === "" ? owner.onGone(this) : source && this.load(source)),
        );
    this.view = new TokenView({ onPoint, onSelect: (token) => owner.onSelect(this, token) });
    this.count = h("span", { class: "tv-count" });
    this.name = onRemove ? this.picker.element : h("b", { class: "tv-name" });
    this.summary = h("span", { class: "tv-summary" });
    this.selection = h("span", { class: "tv-badge tv-selection", role: "status" });
    this.notes = h("div", { class: "tv-notes" });
    this.oldMark = h("span", { class: "tv-badge tv-warn", hidden: true }, "Old: waiting for the server");
    this.copyIds = copyButton("Copy ids", "Copy the ids as a list", async () => {
      return (await owner.upToDate()) && this.drawing ? idList(this.drawing) : null;
    });
    const actions = [
      this.copyIds,
      onRemove ? button("tv-close", onRemove, "✕", { "aria-label": "Remove this tokenizer" }) : owner.actions,
    ];
    const head = [
      h("div", { class: "tv-side-title" }, this.count, this.name, this.oldMark, this.summary, this.selection),
      h("div", { class: "tv-actions" }, actions),
    ];
    this.sizes = h("p", { class: "tv-sizes tv-muted" });
    this.element = h(
      "div",
      { class: "tv-side" },
      h("div", { class: "tv-side-head" }, [head, this.sizes]),
      this.notes,
      this.view.element,
    );
    this.#blank(h("p", { class: "tv-muted" }, "Pick a tokenizer, or upload one."));
  }

  get drawing() {
    return this.view.drawing;
  }

  /** What is drawn is not of what is now in the box. */
  set old(old) {
    this.copyIds.disabled = old;
    this.oldMark.hidden = !old || !this.drawing;
    this.element.classList.toggle("tv-outdated", old);
    if (this.second) this.second.side.old = old;
  }

  /** The tokens go at once, so that they are never seen under another tokenizer's name. */
  async load(source) {
    const turn = ++this.#loads;
    Object.assign(this, { source, ready: false, loading: true });
    this.#why = null;
    this.#rename(source);
    const progress = h("progress", { "aria-label": "Loading" });
    this.#blank(h("p", { class: "tv-muted tv-loading" }, `Loading ${source || "the tokenizer"}…`, progress));
    this.owner.onChange();
    const answer = await this.owner.load(source);
    if (turn !== this.#loads) return;
    this.loading = false;
    if (answer.error) {
      const again = button("tv-link", () => this.load(source), "Try again");
      this.#blank(notice("bad", answer.error, " ", suggested(answer), answer.suggestion && " · ", again));
      return this.owner.onChange();
    }
    Object.assign(this, { source: answer.source, ready: true });
    this.#why = answer.why;
    this.#rename(answer.label);
    this.owner.onChange();
  }

  fail({ error, needsTemplate }) {
    if (!needsTemplate) return this.#blank(notice("bad", error));
    const supply = button("tv-link", this.owner.onNeedTemplate, "Supply a template");
    const other = button("tv-link", () => this.load(CHAT_TOKENIZER), `Try ${CHAT_TOKENIZER}`);
    this.#blank(notice("warn", `${this.label} has no chat template. `, supply, " · ", other));
  }

  draw(drawing, position, later) {
    const { count, length, added, cut, verdict, question, response } = drawing;
    const own = count - added[0] - added[1];
    const noun = question.mode === "ids" && !response ? "id" : "token";
    const ratio = own > 0 && question.mode === "text" && `${(length / own).toFixed(1)} characters per token`;
    const sizes =
      question.mode === "ids" ? [] : [counted(length, "character"), counted(drawing.bytes, "byte")];
    const about = [
      drawing.second && `First ${question.mode}`,
      ...sizes,
      ratio,
      own < count && `${counted(count - own, "special token")} added`,
      drawing.about,
    ];
    this.sizes.textContent = about.filter(Boolean).join(" · ");
    const toCut = () => this.view.reveal(drawing.segmentOf(cut.from));
    const roughly = drawing.estimated && "about ";
    fill(this.count, roughly, h("b", {}, number(count)), ` ${noun}${count === 1 ? "" : "s"}`);
    if (response?.listsAll === false) this.count.append(" listed");
    fill(
      this.summary,

      drawing.part && h("span", { class: "tv-badge" }, drawing.part.types),
      verdict && this.#verdict(verdict),
      response?.leastLikely.length > 0 &&
        leastLikelyStepper(response.leastLikely, (token) => this.owner.onSelect(this, token)),
      drawing.estimated && h("span", { class: "tv-badge tv-warn" }, "estimate"),
      cut &&
        button("tv-badge tv-bad", toCut, `${roughly || ""}${number(count - cut.limit)} over the limit`, {
          title: "Go to the cut",
        }),
    );
    this.selection.textContent = "";
    this.copyIds.hidden = response?.hasAllIds === false;
    const hiddenNotes = drawing.notes.length - MOST_NOTES;
    fill(
      this.notes,
      this.#why && notice("warn", this.#why),
      drawing.notes.slice(0, MOST_NOTES).map((note) => this.#note(note)),
      hiddenNotes > 0 &&
        h("p", { class: "tv-muted" }, `And ${number(hiddenNotes)} more, which the command lists.`),
      question.mode === "chat" ? legend(CHAT_LEGEND) : drawing.trained && legend(LABELS_LEGEND),
      response?.legend && legend(response.legend),
    );
    this.view.element.hidden = false;
    this.view.show(drawing, position, later);
  }

  /** `span` is what is selected in the box, or null. */
  showSelection(span) {
    this.view.highlightSpan("tv-in-selection", span);
    if (!span || !this.drawing?.spansKnown) return this.selection.replaceChildren();
    const [from, to] = this.drawing.tokensOver(span);
    this.selection.textContent = `${counted(to - from, "token")} selected`;
    this.view.reveal(this.drawing.segmentsOver(span)[0]);
  }

  #verdict({ text, tone }) {
    if (tone === "good") {
      return h("span", { class: "tv-badge tv-good", title: "The ids decode to this very text" }, `✓ ${text}`);
    }
    let next = 0;
    const step = () => {
      const { marks } = this.drawing;
      const loss = next < marks.starts.length ? next : 0;
      const span = [
        Math.min(marks.starts[loss], Math.max(marks.ends[loss] - 1, 0)),
        Math.max(marks.ends[loss], 1),
      ];
      next = Math.max(loss + 1, countBelow(marks.starts, span[1]));
      this.view.highlightSpan("tv-pointed", span);
      this.view.reveal(this.drawing.segmentsOver(span)[0]);
    };
    const title = "Not exact: the ids decode to other text. Go to the next loss.";
    return button(`tv-badge tv-${tone}`, step, `! ${text}`, { title });
  }

  #note({ message, tone, tokens, title, kind }) {
    const point = () => {
      this.view.highlightTokens("tv-pointed", tokens);
      this.view.reveal(this.drawing.segmentOf(tokens[0]));
    };
    const heading = h("b", {}, tone === "warn" && "Warning: ", title);
    const named = kind ? [" ", h("small", { class: "tv-kind" }, kind), h("br")] : null;
    return notice(tone, heading, named, message, " ", tokens.length > 0 && button("tv-link", point, "Show"));
  }

  #rename(label) {
    this.label = this.picker.label = label;
    if (this.name !== this.picker.element) this.name.textContent = shortName(label);
  }

  #blank(message) {
    this.second?.remove();
    this.view.show(null);
    this.view.element.hidden = this.oldMark.hidden = true;
    for (const part of [this.count, this.summary, this.selection, this.sizes]) part.replaceChildren();
    fill(this.notes, message);
  }
}

export const shortName = (label) => label.replace(/^[\w.-]+\/(?=[^/]+$)/, "");

/** The picker that holds the mistyped name hears the click. */
function suggested({ suggestion, mistyped }) {
  const attributes = { "data-pick": suggestion, "data-instead-of": mistyped };
  return suggestion ? button("tv-link", null, `Use ${suggestion}`, attributes) : null;
}

/** A batch keeps its rows. */
function idList({ ids, headings, question, both }) {
  const list = (items) => `[${items.join(", ")}]`;
  if (both?.ids) return list(both.ids);
  if (question.mode !== "ids" || !headings.length) return list(ids);
  return list(headings.map(({ token }, row) => list(ids.subarray(token, headings[row + 1]?.token))));
}

function legend(entries) {
  const samples = entries.map(([style, name]) => [h("span", { class: style }, name), " "]);
  return h("p", { class: "tv-text tv-legend" }, samples);
}
