// The tokenizers side by side: linked pointing, and stepping through the places where their cuts differ.

import { button, counted, fill, h, number } from "./dom.js";
import { Drawing } from "./drawing.js";
import { CodePoints } from "./positions.js";
import { SecondPicture } from "./second_picture.js";
import { Side } from "./side.js";

const SLOW_MILLISECONDS = 500;

export class Sides {
  all = [];
  #text = null; // What all the sides draw, when it is the same text.
  #differing = null;
  #step = -1;
  #fading;
  #stepLabel = h("span", { role: "status" });

  /** `owner` loads tokenizers, lists them, and hears of changes and selections. */
  constructor(part, most, owner) {
    this.element = part("tokens");
    this.addButton = part("add-side");
    this.differences = part("differences");
    this.most = most;
    this.owner = { ...owner, onChange: () => this.#changed(owner.onChange), onGone: (side) => this.#drop(side) };
    part("tokenizer").append(this.#add().picker.element);
    this.addButton.addEventListener("click", () => this.#add().picker.input.focus());
    this.steppers = [
      button("tv-button", () => this.#stepBy(-1), "‹", { "aria-label": "Previous differing cut" }),
      button("tv-button", () => this.#stepBy(1), "›", { "aria-label": "Next differing cut" }),
    ];
    fill(this.differences, this.steppers, this.#stepLabel);
  }

  get sources() {
    return this.all.map((side) => side.source).filter((source, index) => source || index === 0);
  }

  /** Each side, and after it the one that draws the second box. */
  get pictures() {
    return this.all.flatMap((side) => (side.second?.side.drawing ? [side, side.second.side] : [side]));
  }

  /** What is out of date is marked, but not for the moment that a keystroke takes. */
  set busy(busy) {
    this.element.setAttribute("aria-busy", String(busy));
    clearTimeout(this.#fading);
    if (busy) this.#fading = setTimeout(() => (this.old = true), SLOW_MILLISECONDS);
    else this.old = false;
  }

  set old(old) {
    for (const side of this.all) side.old = old;
    this.differences.classList.toggle("tv-outdated", old);
  }

  open(sources) {
    const wanted = sources.slice(0, this.most);
    for (const side of this.all.slice(wanted.length)) this.#remove(side);
    wanted.forEach((source, index) => (this.all[index] ?? this.#add()).load(source));
  }

  /** An upload goes to a side that waits for a tokenizer, or else to the main one. */
  take(source) {
    (this.all.slice(1).find((side) => !side.source) ?? this.all[0]).load(source);
  }

  /** `caret` counts UTF-16 units of the question's content, and `secondCaret` of its second text. */
  draw(sides, question, answer, caret, secondCaret) {
    this.#text = question.mode === "text" ? new CodePoints(question.content, this.#text) : null;
    const position = caret === undefined ? undefined : this.#text.pointAt(caret);
    const unseen = sides.map((side, index) => index > 0 && side.view.belowWindow);
    sides.forEach((side, index) => {
      const result = answer.drawings?.[index] ?? answer;
      if (result.error) side.fail(result);
      else side.draw(new Drawing({ ...result, question }, this.#text), position, unseen[index]);
      if (result.second) (side.second ??= new SecondPicture(side)).draw(side.drawing, secondCaret);
      else side.second?.remove();
    });
    const compared = this.#text && sides.filter((side) => side.drawing?.spansKnown).length > 1;
    this.#showDiffering(compared ? answer.differing : null);
    this.#publish();
  }

  /** `range` counts UTF-16 units of `text`, which may be newer than what is drawn. */
  showSelection(text, range) {
    const selected = range[0] < range[1] && this.#text?.string === text;
    for (const side of this.all)
      side.showSelection(selected ? range.map((unit) => this.#text.pointAt(unit)) : null);
  }

  showSecondSelection(text, range) {
    for (const { side } of this.all.map(({ second }) => second).filter((second) => second?.side.drawing)) {
      const drawn = side.drawing.text;
      side.showSelection(
        range[0] < range[1] && drawn.string === text ? range.map((unit) => drawn.pointAt(unit)) : null,
      );
    }
  }

  #add() {
    const remove = () => {
      this.#remove(side);
      this.addButton.focus();
      this.owner.onChange();
    };
    const side = new Side(this.owner, {
      onPoint: (span) => {
        for (const other of this.all)
          if (other !== side) other.view.highlightSpan("tv-lit", this.#text && span);
      },
      onRemove: this.all.length > 0 && remove,
    });
    this.all.push(side);
    this.element.append(side.element);
    this.#fit();
    return side;
  }

  #remove(side) {
    this.all.splice(this.all.indexOf(side), 1);
    side.element.remove();
    this.#fit();
  }

  /** Its upload was removed. The default takes its place only if no other tokenizer is left. */
  #drop({ source }) {
    const rest = this.sources.filter((each) => each && each !== source);
    this.open(rest.length ? rest : [""]);
  }

  /** Make all the cards fit on the screen, under the steppers, and scroll to them. */
  #showAll() {
    const { element } = this;
    element.classList.add("tv-stepping");
    const views = this.all.map(({ view }) => view.element.offsetHeight).filter(Boolean);
    const heads = views.reduce((rest, height) => rest - height, element.offsetHeight);
    const steppers = this.differences.parentElement.offsetHeight + 8;
    const room = Math.min(innerHeight, screen.height) - steppers - heads - 8;
    element.style.setProperty("--tv-share", `${Math.floor(room / views.length)}px`);
    element.style.scrollMarginBlock = `${steppers}px 8px`;
    element.scrollIntoView({ block: "nearest" });
  }

  #fit() {
    this.addButton.disabled = this.all.length >= this.most;
    this.element.dataset.sides = this.all.length;
  }

  #changed(tell) {
    this.#showDiffering(null);
    this.#publish();
    tell();
  }

  #publish() {
    const { drawing } = this.all[0];
    for (const name of ["count", "length"]) {
      if (drawing) this.element.dataset[name] = drawing[name];
      else delete this.element.dataset[name];
    }
  }

  #showDiffering(differing) {
    [this.#differing, this.#step] = [differing, -1];
    this.element.classList.remove("tv-stepping");
    this.differences.hidden = !differing;
    if (!differing) return;
    const count = differing.starts.length;
    for (const stepper of this.steppers) stepper.disabled = count === 0;
    this.#stepLabel.textContent = count
      ? `The cuts differ in ${counted(count, "place")}`
      : "The cuts are the same";
  }

  #stepBy(direction) {
    const { starts, ends } = this.#differing;
    const step = this.#step < 0 && direction < 0 ? -1 : this.#step + direction;
    this.#step = (step + starts.length) % starts.length;
    const span = [starts[this.#step], ends[this.#step]];
    const counts = [];
    this.#showAll();
    for (const { view, drawing } of this.all.filter((side) => side.drawing?.spansKnown)) {
      view.highlightSpan("tv-pointed", span);
      view.reveal(drawing.segmentsOver(span)[0]);
      const [from, to] = drawing.tokensOver(span);
      counts.push(number(to - from));
    }
    const place = `${number(this.#step + 1)} of ${number(starts.length)}`;
    this.#stepLabel.textContent = `Differing cut ${place}: ${counts.join(" / ")} tokens`;
  }
}
