// The card of the selected token: what it is, where it is, and why the text was cut there.

import { marked } from "./blocks.js";
import { button, facts, fill, fold, h, notice, number } from "./dom.js";
import { placeSheet } from "./frame.js";
import { countBelow } from "./positions.js";
import { probabilityBars } from "./response.js";
import { storyOf } from "./story.js";

// A little more than analysis/explain.py reads on each side of a token.
const CONTEXT_TOKENS = 100;
const CONTEXT_CHARACTERS = 2100;
const MOST_LISTED = 12;

export class Inspector {
  #wanted = null;
  #asking = false;

  constructor(element, server, onSelect, onEdit) {
    Object.assign(this, { element, server, onSelect, onEdit });
    element.addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && this.#wanted) this.#goTo(this.#wanted.side, null);
    });
    this.#invite();
  }

  clear() {
    if (this.#wanted) this.#invite();
    this.#wanted = null;
  }

  /** With an arrow key held down, only the newest token is asked about. */
  async show(side, token) {
    this.#wanted = { side, token, drawing: side.drawing, source: side.source };
    if (this.#asking) return;
    this.#asking = true;
    try {
      for (let asked; this.#wanted && asked !== this.#wanted;) await this.#ask((asked = this.#wanted));
    } finally {
      this.#asking = false;
    }
  }

  /** The control that has the focus is about to go, so the tokens take it. */
  #goTo(side, token) {
    side.view.element.focus({ preventScroll: true });
    this.onSelect(side, token);
  }

  #invite() {
    this.element.classList.remove("tv-open");
    const hint =
      "Click a token, or reach it with the arrow keys, to see its bytes and why the text was cut there.";
    fill(this.element, h("h2", {}, "Token"), h("p", { class: "tv-muted" }, hint));
  }

  async #ask(wanted) {
    const { drawing, token, source } = wanted;
    const [start, end] = [drawing.starts[token], drawing.ends[token]];
    const covered = drawing.spansKnown
      ? drawing.text.slice(start, Math.min(end, start + CONTEXT_CHARACTERS))
      : "";
    const asked = { source, framed: drawing.framed };
    const id = drawing.response?.spelled === false ? -1 : Number(drawing.ids[token]);
    const found = await this.server.call("inspect", { ...asked, id, covered });
    await placeSheet(this.element, wanted.side.view.element.querySelector(".tv-selected"));
    if (wanted !== this.#wanted) return;
    const why = h("div", { class: "tv-why" });
    this.element.classList.add("tv-open");
    fill(
      this.element,
      this.#head(wanted, found),
      drawing.response?.shades && probabilityBars(drawing.response, token),
      found.error ? notice("bad", found.error) : this.#facts(wanted, found),
      why,
    );
    if (found.piece === undefined || drawing.response) return;
    const title = h("h3", {}, "Why this split?");
    if (drawing.isAdded(token)) {
      return fill(why, title, h("p", {}, "It is not in the text: the post-processor added it."));
    }
    fill(why, title, h("p", { class: "tv-muted" }, "Replaying…"));
    const question = excerptAround(drawing, token);
    const answer = await this.server.call("explain", { ...asked, ...question });
    fill(why, title, answer.error ? notice("bad", answer.error) : storyOf(answer, question.index));
  }

  #head({ side, drawing, token }, found) {
    const sample = h("span", { class: drawing.styleOf(token) });
    sample.innerHTML = marked(drawing.response ? drawing.labelOf(token) : (found.label ?? ""));
    const id = drawing.idOf(token);
    return [
      button("tv-close", () => this.#goTo(side, null), "✕", { "aria-label": "Close the inspector" }),
      h(
        "div",
        { role: "status" },
        h(
          "h2",
          {},
          `Token ${number(indexOf(drawing, token) + 1)} of ${number(drawing.part?.of ?? drawing.count)}`,
        ),
        h(
          "p",
          { class: "tv-text tv-sample" },
          sample,
          id !== null && [h("small", {}, "id"), h("b", {}, String(id))],
        ),
      ),
    ];
  }

  #facts({ side, drawing, token }, found) {
    const mono = (text) => h("bdi", { class: "tv-mono" }, text);
    const [start, end] = [drawing.starts[token], drawing.ends[token]];
    const segment = drawing.segmentOf(token);
    const [first, last] = drawing.tokensOf(segment);
    const siblings = range(Math.max(first, token - MOST_LISTED), Math.min(last, token + MOST_LISTED))
      .filter((other) => other !== token)
      .map((other) => [other, String(drawing.idOf(other) ?? drawing.labelOf(other))])
      .map(([other, name]) => [button("tv-link", () => this.#goTo(side, other), name), " "]);
    const { drift } = drawing;
    const [firstMark, lastMark] = drawing.marksOf(segment);
    const causes = range(firstMark, Math.min(lastMark, firstMark + MOST_LISTED)).map(
      (index) => drawing.mark(index).cause,
    );
    const kinds = [
      ...(found.kinds ?? []),
      drawing.template && (drawing.template[token] ? "from the template" : "content"),
      drawing.trained && (drawing.trained[token] ? "trained (mask 1)" : "not trained (mask 0)"),
      token < drawing.shared && "in the shared prefix",
      token === drawing.shared && "the first that differs",
      drawing.isCut(token) && "over the limit",
    ].filter(Boolean);
    const span = start === end ? `none, at ${number(start)}` : `${number(start)} to ${number(end)}`;
    const edit = drawing.editable && [" · ", button("tv-link", () => this.onEdit(side, [start, end]), "Edit here")];
    const known = found.piece !== undefined;
    const rows = [
      known && ["Piece", mono(found.piece)],
      known && ["Bytes", mono(found.bytes || "none")],
      ["Index", number(indexOf(drawing, token))],
      drawing.part && ["Type id", String(drawing.part.typeIds[token])],
      drawing.question.mode !== "ids" && ["Span", drawing.spansKnown ? [span, edit] : "not known"],
      kinds.length > 0 && ["Kind", kinds.join(", ")],
      drift?.flags[token] > 0 && ["Drift", drift.cuts[countBelow(drift.starts, token + 1) - 1]],
      siblings.length > 0 && ["Shares with", siblings],
      causes.length > 0 && [drawing.verdict ? "Loss" : "Note", causes.map((cause) => h("div", {}, cause))],
    ];
    // In Ids input a marked span holds a stand-in, not the token's characters.
    const standIn = !drawing.verdict && causes.length > 0;
    return [
      facts(rows.filter(Boolean)),
      known && !standIn && this.#characters(found, end - start),
    ];
  }

  #characters({ characters, plain }, count) {
    if (!characters.length) return null;
    const rows = characters.map(([point, name]) => [
      h("span", { class: "tv-mono" }, point),
      name.toLowerCase(),
    ]);
    if (count > rows.length) rows.push(["…", `and ${number(count - rows.length)} more`]);
    const list = h(
      "div",
      { class: "tv-characters", tabindex: 0, role: "group", "aria-label": "Code points" },
      facts(rows),
    );
    return plain ? fold("Code points", list) : list;
  }
}

const indexOf = (drawing, token) => (drawing.part?.from ?? 0) + token;
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, index) => from + index);

function excerptAround(drawing, token) {
  const { starts, added, count, length, question } = drawing;
  const [left, right] = [starts[token] - CONTEXT_CHARACTERS, starts[token] + CONTEXT_CHARACTERS];
  // The rows of a batch were not one text.
  const rows = question.mode === "ids" ? drawing.headings.map((heading) => heading.token) : [];
  const row = countBelow(rows, token + 1);
  const from = Math.max(rows[row - 1] ?? added[0], token - CONTEXT_TOKENS, countBelow(starts, left));
  const to = Math.min(rows[row] ?? count - added[1], token + CONTEXT_TOKENS, countBelow(starts, right));
  const start = from === added[0] ? Math.max(left, 0) : starts[from];
  const isText = question.mode === "text";
  return {
    text: drawing.text.slice(start, Math.min(starts[to] ?? length, right)),
    ids: Array.from(drawing.ids.subarray(from, to), Number),
    starts: Array.from(starts.subarray(from, to), (place) => place - start),
    index: token - from,
    addSpecial: isText && question.addSpecial && !drawing.part,
    parseSpecial: !isText || question.parseSpecial,
  };
}
