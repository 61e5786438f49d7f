// A conversation as rows or as JSON. The JSON text is the truth; rows keep every key that they do not show.

import { asChat, changed, onOneLine, parsed, written } from "./chat_json.js";
import { button, fill, h } from "./dom.js";
import { textBox as box } from "./text_box.js";
import { addCall, callRows, hasPlainCalls, nextMessage, removeMessage } from "./tool_calls.js";

const ROLES = ["system", "user", "assistant", "tool"];
const MOST_ROWS = 200;
const EXTRAS = {
  tools: ["Tools", '[{"type": "function", "function": {"name": "get_weather", "parameters": {}}}]'],
  variables: ["Variables", '{"enable_thinking": false}'],
  template: ["Template", "Jinja, or the name of one of the tokenizer's templates. Empty is its usual one."],
};

export class ChatEditor {
  /** The template of the last drawing, as a start for the user's own. */
  templateInUse = "";
  #json = "";
  #wantsRows = true;
  #extra = null;
  #promptsByDefault = false;

  /** `onChange` gets the JSON and, unless it was edited in place, the name of what was done. */
  constructor(element, onChange) {
    this.element = element;
    this.onChange = onChange;
  }

  show(json) {
    this.#json = json;
    const chat = asRows(json);
    fill(this.element, chat && this.#wantsRows ? this.#rows(chat) : this.#source());
  }

  /** OpenAI's API adds the generation prompt unasked, and a template does not. */
  set promptsByDefault(prompts) {
    if (prompts === this.#promptsByDefault) return;
    this.#promptsByDefault = prompts;
    const checkbox = this.element.querySelector("input[type=checkbox]");
    if (checkbox) checkbox.checked = this.#prompts(asChat(this.#json));
  }

  #prompts(chat) {
    return (chat?.add_generation_prompt ?? (this.#promptsByDefault && !chat?.continue_final_message)) === true;
  }

  openTemplate() {
    this.#extra = "template";
    this.show(this.#json);
    this.element.querySelector(".tv-extra textarea")?.focus();
  }

  #write(chat, deed) {
    this.onChange((this.#json = written(chat)), deed);
  }

  #flip(wantsRows) {
    this.#wantsRows = wantsRows;
    this.show(this.#json);
    this.element.querySelector(".tv-flip").focus();
  }

  #source() {
    const toRows = button("tv-link tv-flip", () => this.#flip(true), "Edit as rows");
    const [options, extra] = [h("div", { class: "tv-options" }), h("div", { class: "tv-extra-place" })];
    const editor = () =>
      box("The conversation as JSON", this.#json, { rows: 12 }, (json) => {
        this.onChange((this.#json = json));
        follow();
      });
    const follow = () => {
      const chat = asChat(this.#json);
      const rewritten = () => this.element.firstChild.replaceWith(editor());
      toRows.disabled = !asRows(this.#json);
      fill(options, chat && Object.keys(EXTRAS).map((key) => this.#extraButton(chat, key)), toRows);
      fill(extra, chat && this.#extra && this.#extraBox(chat, this.#extra, rewritten));
    };
    follow();
    return [editor(), options, extra];
  }

  #rows(chat) {
    const redraw = (focus, deed) => {
      this.#write(chat, deed);
      this.show(this.#json);
      [...this.element.querySelectorAll(focus)].at(-1)?.focus();
    };
    const add = () => {
      chat.messages.push(nextMessage(chat.messages));
      redraw(".tv-message > textarea", "adding a message");
    };
    const call = () => {
      addCall(chat.messages);
      redraw(".tv-call > textarea", "adding a tool call");
      document.activeElement.select();
    };
    const remove = (index) => {
      removeMessage(chat.messages, index);
      redraw(".tv-add", "removing a message");
    };
    const callRemoved = () => redraw(".tv-add-call", "removing a tool call");
    const prompt = h("input", {
      type: "checkbox",
      checked: this.#prompts(chat),
      onchange: () => this.#write(Object.assign(chat, { add_generation_prompt: prompt.checked })),
    });
    return [
      chat.messages.map((message, index) => [
        this.#row(chat, message, index + 1, () => remove(index)),
        callRows(chat.messages, index, () => this.#write(chat), callRemoved),
      ]),
      h(
        "div",
        { class: "tv-options" },
        button("tv-link tv-add", add, "+ message"),
        button("tv-link tv-add-call", call, "+ tool call"),
        h("label", {}, prompt, "Generation prompt"),
        Object.keys(EXTRAS).map((key) => this.#extraButton(chat, key)),
        button("tv-link tv-flip", () => this.#flip(false), "Edit as JSON"),
      ),
      this.#extra && this.#extraBox(chat, this.#extra),
    ];
  }

  #row(chat, message, number, remove) {
    const set = (change) => Object.assign(message, change) && this.#write(chat);
    const roles = [...new Set([...ROLES, message.role])].map((role) =>
      h("option", { value: role, selected: role === message.role }, role),
    );
    const isText = typeof (message.content ?? "") === "string";
    const content = isText ? (message.content ?? "") : onOneLine(message.content);
    const shown = ["role", isText && "content", hasPlainCalls(message) && "tool_calls"];
    const others = Object.keys(message).filter((key) => !shown.includes(key));
    const pick = (event) => set({ role: event.target.value });
    return h(
      "div",
      { class: "tv-message" },
      h("select", { "aria-label": `Role of message ${number}`, onchange: pick }, roles),
      box(`Message ${number}`, content, { rows: 1, readonly: !isText }, (text) => set({ content: text })),
      button("tv-close", remove, "✕", { "aria-label": `Remove message ${number}` }),
      others.length > 0 &&
        h("span", { class: "tv-muted" }, `Edit as JSON to change its ${others.join(", ")}.`),
    );
  }

  #extraButton(chat, key) {
    const toggle = () => {
      this.#extra = this.#extra === key ? null : key;
      this.show(this.#json);
      this.element.querySelector(this.#extra ? ".tv-extra textarea" : `[data-extra=${key}]`).focus();
    };
    const label = EXTRAS[key][0] + (chat[key] ? " ✓" : "");
    return button("tv-link", toggle, label, {
      "aria-expanded": String(this.#extra === key),
      "data-extra": key,
    });
  }

  #extraBox(chat, key, onEdit) {
    const [label, placeholder] = EXTRAS[key];
    const value = chat[key] ?? "";
    const text = typeof value === "string" ? value : written(value);
    // JSON that does not parse yet goes to the server as a string, and the server says what is wrong with it.
    const editor = box(label, text, { rows: 4, placeholder }, (typed) => {
      chat[key] = typed.trim() ? (key !== "template" && parsed(typed)) || typed : undefined;
      this.#write(chat);
      onEdit?.();
    });
    const start = () => {
      this.onChange((this.#json = changed(this.#json, { template: this.templateInUse })), "the template");
      this.openTemplate();
    };
    const offer = key === "template" && !text && this.templateInUse !== "";
    return h(
      "div",
      { class: "tv-extra" },
      editor,
      offer && button("tv-link", start, "Start from the last one used"),
    );
  }
}

/** The conversation as an object, if rows can show it. */
function asRows(json) {
  const chat = asChat(json);
  const messages = chat?.messages;
  const fits = Array.isArray(messages) && messages.length <= MOST_ROWS;
  return fits && messages.every((message) => typeof message?.role === "string") ? chat : null;
}
