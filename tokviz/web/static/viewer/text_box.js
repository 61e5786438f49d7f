// A textarea turns CRLF and CR into LF. This remembers where they were, so an opened file or a pasted
// text keeps them, also while it is edited.

import { h } from "./dom.js";
import { countBelow } from "./positions.js";

const LONG_PASTE = 50_000;
/** The type under which a box's own text is copied. Windows writes every line end of plain text as CRLF. */
const EXACT = "application/x-tokviz-text";
/** Past any `value` that is defined on the element itself, as typed.js does. */
const NATIVE = Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value");

export const asShown = (text) => text.replace(/\r\n?/g, "\n");

export class TextBox {
  /** For each line end that is not LF: its place in the textarea, and what it really is. */
  #endings = [];
  /** The line end of every line of the text that was set or pasted, if there is one such and it is not LF. */
  #usual = null;
  #shown = "";
  /** What the last paste or drop holds, with its real line ends. */
  #incoming = "";
  /** The line ends after each edit, for the browser's own undo, and which of them are the present ones. */
  #states = [];
  #present = -1;
  value = "";

  /** `onLongPaste` gets the text that is about to be in the box, before the browser spends time on it. */
  constructor(textarea, onInput, onLongPaste) {
    this.textarea = textarea;
    this.#remember();
    textarea.addEventListener("paste", ({ clipboardData }) => (this.#incoming = textIn(clipboardData)));
    textarea.addEventListener("drop", ({ dataTransfer }) => (this.#incoming = textIn(dataTransfer)));
    textarea.addEventListener("copy", (event) => this.#copy(event));
    textarea.addEventListener("cut", (event) => this.#copy(event));
    textarea.addEventListener("dragstart", ({ dataTransfer }) => dataTransfer.setData(EXACT, this.#selected));
    textarea.addEventListener("beforeinput", ({ inputType, data }) => {
      const pasted = inputType === "insertFromPaste" ? this.#incoming : data;
      if (!(pasted?.length > LONG_PASTE)) return;
      const [start, end] = this.selection;
      onLongPaste?.(this.value.slice(0, start) + pasted + this.value.slice(end));
    });
    textarea.addEventListener("beforeinput", ({ inputType }) => {
      const all = textarea.selectionEnd - textarea.selectionStart === this.#shown.length;
      if (all && !inputType.startsWith("history")) [this.#endings, this.#usual] = [[], null];
    });
    const read = ({ inputType }) => {
      this.#read(inputType);
      onInput();
    };
    textarea.addEventListener("input", read, { capture: true }); // Before any other listener asks for `value`.
  }

  set(text) {
    if (text === this.value) return;
    this.#endings = endingsIn(text, 0);
    this.value = text;
    this.#shown = asShown(text);
    this.#findUsual();
    this.#present = -1;
    this.#remember();
    if (NATIVE.get.call(this.textarea) === this.#shown) return;
    NATIVE.set.call(this.textarea, this.#shown);
    this.textarea.setSelectionRange(0, 0);
  }

  /** The selection, in UTF-16 units of `value`. */
  get selection() {
    const pairs = this.#endings.filter(({ ending }) => ending.length === 2).map(({ place }) => place);
    const { selectionStart, selectionEnd } = this.textarea;
    return [selectionStart, selectionEnd].map((place) => place + countBelow(pairs, place));
  }

  /** Take the focus, and select and show these UTF-16 units of `value`. */
  select(range) {
    const [start, end] = range.map((unit) => asShown(this.value.slice(0, unit)).length);
    this.textarea.setSelectionRange(start, start);
    this.textarea.focus(); // Taking the focus is what scrolls to the caret.
    this.textarea.setSelectionRange(start, end);
    this.textarea.scrollIntoView({ block: "nearest" });
  }

  get #selected() {
    return this.value.slice(...this.selection);
  }

  #copy(event) {
    const text = this.#selected;
    if (!/[\r\n]/.test(text)) return;
    event.preventDefault();
    for (const type of ["text/plain", EXACT]) event.clipboardData.setData(type, text);
    if (event.type === "cut") document.execCommand("delete"); // Nothing else enters the browser's undo.
    if (!this.value) this.#usual = null;
  }

  #read(inputType) {
    const [before, after] = [this.#shown, NATIVE.get.call(this.textarea)];
    this.#shown = after;
    if (!this.#recall(inputType)) {
      this.#followEdit(before, after);
      if (inputType === "insertFromPaste" || inputType === "insertFromDrop") this.#takeIncoming();
      this.#remember();
    }
    let from = 0;
    const lines = this.#endings.map(
      ({ place, ending }) => after.slice(from, (from = place + 1) - 1) + ending,
    );
    this.value = lines.join("") + after.slice(from);
  }

  #followEdit(before, after) {
    if (this.#usual) {
      // As in an editor, a line end that is typed is the file's own.
      this.#endings = Array.from(after.matchAll(/\n/g), ({ index }) => ({
        place: index,
        ending: this.#usual,
      }));
    } else if (this.#endings.length) this.#shiftEndings(before, after);
  }

  /** Gives the text that was just inserted, and ends at the caret, the line ends that it came with. */
  #takeIncoming() {
    const [inserted, end] = [asShown(this.#incoming), this.textarea.selectionEnd];
    const start = end - inserted.length;
    if (!inserted.includes("\n") || this.#shown.slice(start, end) !== inserted) return;
    this.#endings = [
      ...this.#endings.filter(({ place }) => place < start),
      ...endingsIn(this.#incoming, start),
      ...this.#endings.filter(({ place }) => place >= end),
    ];
    this.#findUsual();
  }

  #findUsual() {
    const first = this.#endings[0]?.ending;
    const alike = first && this.#endings.every(({ ending }) => ending === first);
    this.#usual = alike && this.#endings.length === this.#shown.split("\n").length - 1 ? first : null;
  }

  #remember() {
    // Line ends that are all alike need no list, which in a long text would be large.
    const endings = this.#usual ? [] : this.#endings;
    this.#states.length = ++this.#present;
    this.#states.push({ length: this.#shown.length, usual: this.#usual, endings });
  }

  /** After the browser's own undo or redo, which may take several edits at once: finds the state it led to. */
  #recall(inputType) {
    const step = { historyUndo: -1, historyRedo: 1 }[inputType];
    for (let index = this.#present + step; this.#states[index]; index += step) {
      const { length, usual, endings } = this.#states[index];
      if (length !== this.#shown.length || endings.some(({ place }) => this.#shown[place] !== "\n")) continue;
      [this.#present, this.#usual, this.#endings] = [index, usual, endings];
      if (usual) this.#followEdit(this.#shown, this.#shown);
      return true;
    }
    return false;
  }

  #shiftEndings(before, after) {
    // An edit ends at the caret, which settles which of several equal line ends it touched.
    const longest = Math.min(before.length, after.length - this.textarea.selectionEnd);
    let tail = 0;
    while (tail < longest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    let head = 0;
    while (head < Math.min(before.length, after.length) - tail && before[head] === after[head]) head++;
    const shift = after.length - before.length;
    this.#endings = this.#endings
      .filter(({ place }) => place < head || place >= before.length - tail)
      .map(({ place, ending }) => ({ place: place < head ? place : place + shift, ending }));
  }
}

const textIn = (transfer) => transfer.getData(EXACT) || transfer.getData("text/plain");

/** The line ends of `text` that are not LF, with their places in a textarea that holds it from `start` on. */
function endingsIn(text, start) {
  let removed = 0;
  return Array.from(text.matchAll(/\r\n?/g), ({ 0: ending, index }) => {
    const place = start + index - removed;
    removed += ending.length - 1;
    return { place, ending };
  });
}

export function textBox(label, text, attributes, onInput) {
  const textarea = h("textarea", { "aria-label": label, spellcheck: "false", ...attributes });
  const kept = new TextBox(textarea, () => onInput(kept.value));
  kept.set(text);
  return textarea;
}
