// @ts-check
// A box that lists the known tokenizers and takes any typed name. Enter takes exactly what was typed,
// so a name is never swapped for a longer one that it is part of. So does leaving the box, so that a
// button never acts on the name that was there before.

import { removeUpload } from "../picker/catalog.js";
import { enrol } from "../picker/everywhere.js";
import { fill, h } from "./dom.js";

/** @typedef {import("../picker/catalog.js").Choice} Choice */

const moment = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

let pickers = 0;

export class Picker {
  /** @type {Choice[]} */
  #choices = [];
  /** @type {Choice[]} */
  #shown = [];
  #active = -1;
  #label = "";
  #typed = false;
  #toConfirm = ""; // The upload whose removal was asked for once.
  #news = "";

  /**
   * @param {string} name
   * @param {() => Promise<Choice[]>} fetchChoices Asked each time the list opens.
   * @param {(source?: string) => unknown} onPick No source asks for the present one again, "" says that it is gone.
   */
  constructor(name, fetchChoices, onPick) {
    this.fetchChoices = fetchChoices;
    this.onPick = onPick;
    /** @type {HTMLElement} */
    this.list = h("ul", {
      id: `tv-choices-${++pickers}`,
      role: "listbox",
      "aria-label": "Tokenizers",
      tabindex: -1,
      hidden: true,
      onmousedown: (/** @type {Event} */ event) => event.preventDefault(),
    });
    /** @type {HTMLInputElement} */
    this.input = h("input", {
      type: "text",
      role: "combobox",
      "aria-label": name,
      "aria-controls": this.list.id,
      "aria-expanded": "false",
      "aria-autocomplete": "list",
      placeholder: "A Hub name, a name in models/, or a built-in",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      onfocus: () => this.#open(),
      onclick: () => this.list.hidden && this.#open(),
      // The box stays the active element while the user is in another window, perhaps to copy a name.
      onblur: () => document.activeElement !== this.input && this.leave(),
      oninput: () => this.#filter(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.#key(event),
    });
    /** @type {HTMLElement} */
    this.element = h("div", { class: "tv-picker" }, this.input, this.list);
    enrol(this);
  }

  /** @param {string} label */
  set label(label) {
    this.#label = label;
    if (!this.#typed) this.input.value = label;
  }

  /** What it holds, by label. */
  get held() {
    return [this.#label];
  }

  /**
   * @param {string} _label One of `held`.
   * @param {string} source What takes its place; "" where it is gone.
   */
  replace(_label, source) {
    this.onPick(source);
  }

  leave() {
    const typed = this.#typed && this.input.value.trim();
    if (typed && typed !== this.#label) this.#pick(this.#active);
    else this.#close();
  }

  async #open() {
    if (!this.#typed) this.input.select();
    this.#expand(true);
    this.#draw();
    this.#choices = await this.fetchChoices();
    this.#redraw();
  }

  #close() {
    this.#typed = false;
    this.#active = -1;
    this.#toConfirm = this.#news = "";
    this.input.value = this.#label;
    this.input.removeAttribute("aria-activedescendant");
    this.#expand(false);
  }

  /** @param {boolean} open */
  #expand(open) {
    this.list.hidden = !open;
    this.input.setAttribute("aria-expanded", String(open));
  }

  #filter() {
    this.#typed = true;
    if (this.list.hidden) this.#open();
    else this.#draw();
  }

  #redraw() {
    if (!this.list.hidden) this.#draw(this.#shown[this.#active]?.[1]);
  }

  /** @param {string} [activeSource] */
  #draw(activeSource) {
    const typed = this.#typed ? this.input.value.trim() : "";
    const words = typed.toLowerCase().split(/\s+/);
    const exact = this.#choices.find(([label, source]) => label === typed || source === typed);
    const partial = this.#choices.filter(
      (choice) => choice !== exact && words.every((word) => choice[0].toLowerCase().includes(word)),
    );
    this.#shown = typed ? [exact ?? [`Load “${typed}”`, typed], ...partial] : partial;
    fill(
      this.list,
      this.#news && h("li", { class: "tv-picker-news", role: "status" }, this.#news),
      this.#shown.map((choice, index) => this.#option(choice, index)),
    );
    const kept = this.#shown.findIndex(([, source]) => source === activeSource);
    this.#activate(typed ? Math.max(kept, 0) : kept);
  }

  /**
   * @param {Choice} choice
   * @param {number} index
   */
  #option(choice, index) {
    const [label, source, uploaded] = choice;
    const attributes = { id: `${this.list.id}-${index}`, role: "option", onclick: () => this.#pick(index) };
    if (!uploaded) return h("li", attributes, label);
    const confirming = source === this.#toConfirm;
    const remove = {
      type: "button",
      class: confirming ? "tv-badge tv-bad" : "tv-link",
      tabindex: -1,
      title: "Remove this upload (Delete key). Links to it stop working.",
      onclick: (/** @type {Event} */ event) => {
        event.stopPropagation();
        this.#remove(choice);
      },
    };
    return h(
      "li",
      { ...attributes, class: "tv-upload", "aria-keyshortcuts": "Delete" },
      h("span", {}, label),
      h("small", {}, moment.format(uploaded * 1000)),
      h("button", remove, confirming ? "Remove for good?" : "Remove"),
    );
  }

  /**
   * It cannot be undone, so it takes two presses.
   * @param {Choice} choice
   */
  async #remove(choice) {
    const confirmed = this.#toConfirm === choice[1];
    this.#toConfirm = confirmed ? "" : choice[1];
    if (confirmed) {
      this.#news = await removeUpload(choice);
      this.#choices = await this.fetchChoices();
    }
    this.#redraw();
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    const options = this.list.querySelectorAll("[role=option]");
    options.forEach((option, place) => option.setAttribute("aria-selected", String(place === index)));
    if (!options[index]) return this.input.removeAttribute("aria-activedescendant");
    this.input.setAttribute("aria-activedescendant", options[index].id);
    options[index].scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const arrowedTo = this.#typed && this.#active === 0 ? undefined : this.#shown[this.#active];
    if (step && this.list.hidden) this.#open();
    else if (step) this.#activate(Math.min(Math.max(this.#active + step, 0), this.#shown.length - 1));
    else if (event.key === "Enter") this.#pick(this.#active);
    else if (event.key === "Escape") this.#close();
    else if (event.key === "Delete" && arrowedTo?.[2] && !event.repeat) this.#remove(arrowedTo);
    else return;
    event.preventDefault();
  }

  /** @param {number} index */
  #pick(index) {
    const source = this.#shown[index]?.[1];
    this.#close();
    this.onPick(source);
  }
}
