// The box, the chat editor and the switches. They show the state, and write its switches.

import { ChatEditor } from "./chat_editor.js";
import { TextBox } from "./text_box.js";

const BOX = {
  text: { label: "Text to tokenize", placeholder: "Type or paste text, or drop a text file" },
  ids: {
    label: "Ids to decode",
    placeholder: "Paste ids: 15496, 995   [[15496, 995]]   tensor([15496, 995])   or a server's response",
  },
};

export class Controls {
  constructor(root, state, { onEdit, onChange, onMode, onSelection, onLongPaste }) {
    this.root = root;
    this.state = state;
    this.inputs = [...root.querySelectorAll("input[name]")];
    const textarea = root.querySelector("#text textarea");
    this.box = new TextBox(textarea, () => onEdit(this.box.value), onLongPaste);
    this.chat = new ChatEditor(root.querySelector("#chat"), onEdit);
    for (const input of this.inputs) {
      input.addEventListener("input", () => {
        if (input.name === "mode") return onMode(input.value);
        state[input.name] = valueOf(input);
        if (input.name === "addSpecial") state.flippedFor = null;
        this.#showFlipped();
        this.#dress();
        if (input.name !== "whitespace") onChange(input.name);
      });
    }
    const selectionChanged = (event) => {
      if (document.activeElement !== textarea) return;
      event.stopPropagation(); // Chrome's autofill listens too, and would copy the whole text at each key.
      if (state.mode === "text") onSelection(this.box.selection);
    };
    addEventListener("selectionchange", selectionChanged, { capture: true });
  }

  showSwitches() {
    const { state } = this;
    for (const input of this.inputs) {
      if (input.type === "number") input.value = state[input.name] || "";
      else input.checked = input.type === "radio" ? state[input.name] === input.value : state[input.name];
    }
    this.#showFlipped();
  }

  show() {
    const { state } = this;
    this.showSwitches();
    this.root.querySelector("#text").hidden = state.mode === "chat";
    this.root.querySelector("#chat").hidden = state.mode !== "chat";
    this.#dress();
    this.box.textarea.readOnly = false;
    if (state.mode === "chat") return this.chat.show(state.chat);
    this.box.set(state[state.mode]);
    this.box.textarea.setAttribute("aria-label", BOX[state.mode].label);
    this.box.textarea.placeholder = BOX[state.mode].placeholder;
  }

  /** The box of `mode`, empty until its content has come. */
  showAwaited(mode) {
    this.root.querySelector("#text").hidden = false;
    this.root.querySelector("#chat").hidden = true;
    this.box.set("");
    this.box.textarea.readOnly = true;
    this.box.textarea.setAttribute("aria-label", BOX[mode].label);
    this.box.textarea.placeholder = `Waiting for the ${mode}…`;
  }

  #showFlipped() {
    const { mode, flippedFor, addSpecial } = this.state;
    const notice = this.root.querySelector("#flipped");
    notice.hidden = mode !== "text" || !flippedFor;
    if (!notice.hidden)
      notice.textContent = `Add special tokens is ${addSpecial ? "on" : "off"} for this text alone, to keep its ids.`;
  }

  #dress() {
    this.root.dataset.mode = this.state.mode;
    this.root.classList.toggle("tv-plain-spaces", !this.state.whitespace);
  }
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.type === "radio") return input.value;
  return input.validity.valid ? Math.min(Number(input.value), 2 ** 31 - 1) : 0;
}
