// @ts-check
// The only writer of the user's content, so that every change to it can be undone.

import { keep, keptTimeline } from "./kept.js";
import { SECONDS } from "./second.js";

/**
 * @typedef {"text" | "chat" | "ids"} Mode
 * @typedef {import("./timeline.js").Content} Content
 * @typedef {Content & { mode: Mode, sources: string[], addSpecial: boolean, parseSpecial: boolean,
 *   secondTextAs: string, secondChatAs: string, flippedFor: string[] | null }} State
 * @typedef {typeof import("./timeline.js").BOXES[number]} Box
 *
 * `idsFrom` is the input that the ids were carried over from, and `textFrom` the tokenizer and switches
 * under which the text stands for the ids. Each is empty once an edit has made it untrue.
 * `flippedFor` has both ends of a text for whose ids "Add special tokens" was flipped, until another text comes.
 */

const END_LENGTH = 8;
const OPENING_EXAMPLE = "opening the example";

export class History {
  #timeline;
  /** @type {object | null} */
  #run = null;

  /**
   * @param {State} state
   * @param {string[]} examples Content that is not the user's own.
   */
  constructor(state, examples) {
    this.state = state;
    this.examples = examples;
    const { timeline, shortened } = keptTimeline(contentOf(state));
    this.#timeline = timeline;
    /** Some versions were too long to keep across the reload. */
    this.shortened = shortened;
    addEventListener("pagehide", () => keep(state, timeline));
    document.addEventListener("visibilitychange", () => keep(state, timeline));
  }

  get labels() {
    return this.#timeline.labels;
  }

  /**
   * An edit of a box in view. Edits of one run of keys are one step.
   * @param {string} content
   * @param {{ replaces: boolean } | null} run `replaces` if it began by typing over a selection.
   * @param {Box} box
   */
  edit(content, run, box = this.state.mode) {
    const changes = this.#withOrigins({ [box]: content });
    if (run && run === this.#run && !("flippedFor" in changes)) {
      this.#timeline.present.content = contentOf(Object.assign(this.state, changes));
    } else if (content !== this.state[box]) {
      this.#step(run ? "typing" : "the edit", changes, this.state.mode, run?.replaces === false);
      this.#run = run;
    }
  }

  /**
   * @param {string} label What is done, in words that go on from "Undo".
   * @param {Partial<State>} changes
   * @returns {boolean} Whether it took the place of something that the user had put there.
   */
  replace(label, changes) {
    const { state } = this;
    this.#run = null;
    const mode = changes.mode ?? state.mode;
    const boxes = mode === "ids" ? [mode] : [mode, SECONDS[mode].box];
    const replaced = boxes.filter((box) => box in changes && changes[box] !== state[box]);
    const replaces = replaced.length > 0;
    const lost = replaced.some((box) => this.#isOwn(box));
    // Undoing shows the box that gets its content back.
    if (replaces || Object.keys(this.#settingsIn(changes)).length > 0) {
      this.#step(label, replaces ? this.#withOrigins(changes) : changes, lost ? mode : state.mode, false);
    } else this.#timeline.present.content = contentOf(Object.assign(state, changes));
    return lost;
  }

  /**
   * Examples in a row are one step, so that one Undo brings back what the user had before them.
   * @param {Partial<State>} changes
   * @returns {boolean} As `replace` does.
   */
  openExample(changes) {
    const lost = this.replace(OPENING_EXAMPLE, changes);
    const { versions, index } = this.#timeline;
    const inARow = [index - 1, index].every((each) => versions[each]?.label === OPENING_EXAMPLE);
    if (inARow) this.#timeline.drop(index - 1);
    return lost;
  }

  /**
   * Text and Ids carry their content over, unless the two still stand for each other.
   * @param {Mode} mode
   * @param {{ ids: Int32Array, both?: { ids?: Int32Array },
   *   asText: { text: string, addSpecial: boolean | null } } | null} drawing
   *   Of what is in view, if that could be drawn.
   * @returns {boolean} As `replace` does.
   */
  switchTo(mode, drawing) {
    const { state } = this;
    if (mode === "ids" && this.carriesTo(mode)) {
      // Without a drawing the box is emptied, or older ids would pass for this content's.
      const ids = (drawing?.both?.ids ?? drawing?.ids ?? []).join(", ");
      return this.replace("switching to Ids", { mode, ids, idsFrom: state.mode, textFrom: "" });
    }
    if (!drawing || !this.carriesTo(mode)) return this.replace("", { mode });
    const { text } = drawing.asText;
    const chosen = state.flippedFor ? !state.addSpecial : state.addSpecial;
    const addSpecial = drawing.asText.addSpecial ?? chosen;
    const flippedFor = addSpecial === chosen ? null : [text.slice(0, END_LENGTH), text.slice(-END_LENGTH)];
    const secondTextAs = state.secondTextAs === "pair" ? "" : state.secondTextAs; // The text is all the ids.
    const switches = { addSpecial, flippedFor, parseSpecial: true, secondTextAs };
    const textFrom = reading({ ...state, ...switches });
    return this.replace("switching to Text", { mode, text, ...switches, textFrom });
  }

  /** @param {Mode} mode */
  carriesTo(mode) {
    const { state } = this;
    const paired = state.textFrom === reading(state);
    if (mode === "ids") return state.mode === "chat" || (state.mode === "text" && !paired);
    const decodes = state.mode === "ids" && state.ids.trim() !== "" && state.idsFrom !== "text";
    return mode === "text" && decodes && !paired;
  }

  /** @param {"undo" | "redo"} direction @returns {boolean} Whether there was a step to take. */
  move(direction) {
    if (!this.labels[direction]) return false;
    this.#run = null;
    Object.assign(this.state, this.#timeline[direction]());
    return true;
  }

  /** @param {string} label @param {Partial<State>} changes @param {Mode} modeOnUndo @param {boolean} typed */
  #step(label, changes, modeOnUndo, typed) {
    const settings = this.#settingsIn(changes);
    const before = Object.entries(this.state).filter(([name]) => name in settings);
    Object.assign(this.state, changes);
    this.#timeline.add({
      content: contentOf(this.state),
      label,
      typed,
      undo: { ...Object.fromEntries(before), mode: modeOnUndo },
      redo: { ...settings, mode: this.state.mode },
    });
  }

  /** The tokenizers and switches that would change. @param {Partial<State>} changes */
  #settingsIn(changes) {
    const others = { ...contentOf(this.state), mode: "" };
    const now = new Map(Object.entries(this.state));
    return Object.fromEntries(
      Object.entries(changes).filter(
        ([name, value]) => !(name in others) && JSON.stringify(value) !== JSON.stringify(now.get(name)),
      ),
    );
  }

  /** @param {Partial<State>} changes */
  #withOrigins(changes) {
    if ("ids" in changes) return { idsFrom: "", textFrom: "", ...changes };
    const { text } = changes;
    if (text === undefined) return changes;
    const { flippedFor: ends, addSpecial } = this.state;
    const isAnother = ends && !(ends[0] && (text.startsWith(ends[0]) || text.endsWith(ends[1])));
    return { textFrom: "", ...(isAnother && { addSpecial: !addSpecial, flippedFor: null }), ...changes };
  }

  /** @param {Box} box */
  #isOwn(box) {
    const { state } = this;
    const carried = (box === "text" && state.textFrom) || (box === "ids" && state.idsFrom);
    return state[box] !== "" && !carried && !this.examples.includes(state[box]);
  }
}

/** @param {Content} state @returns {Content} */
const contentOf = ({ text, chat, ids, idsFrom, textFrom, secondText, secondChat }) => ({
  text,
  chat,
  ids,
  idsFrom,
  textFrom,
  secondText,
  secondChat,
});

/** All that decides which ids a text has. @param {State} state */
const reading = ({ sources, addSpecial, parseSpecial, secondTextAs }) =>
  `${addSpecial} ${parseSpecial} ${sources[0]}${secondTextAs === "pair" ? " pair" : ""}`;
