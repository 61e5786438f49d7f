// The Tokenize tab: wires the controls, the sides and the inspector to one state.

import { fetchChoices } from "./picker/catalog.js";
import { onSaved } from "./picker/saved.js";
import { rememberSource } from "./storage.js";
import { announce } from "./viewer/announce.js";
import { asChat, changed, limitIn } from "./viewer/chat_json.js";
import { Controls } from "./viewer/controls.js";
import { Details } from "./viewer/details.js";
import { button, copyButton, fill, notice } from "./viewer/dom.js";
import { Edits } from "./viewer/edits.js";
import { onChosen, onDropped, readText } from "./viewer/files.js";
import { Find } from "./viewer/find.js";
import { fitToScreen } from "./viewer/frame.js";
import { History } from "./viewer/history/history.js";
import { secondOf } from "./viewer/history/second.js";
import { UndoControls } from "./viewer/history/undo_controls.js";
import { saveImage } from "./viewer/image.js";
import { Inspector } from "./viewer/inspector.js";
import { examplesButton, legendButton } from "./viewer/learn.js";
import { SecondBox } from "./viewer/second_box.js";
import { Server } from "./viewer/server.js";
import { Sides } from "./viewer/sides.js";
import {
  EXAMPLE,
  EXAMPLE_CHAT,
  linkTo,
  onLink,
  openingState,
  showInAddress,
  stateIn,
} from "./viewer/state.js";
import { Tabs } from "./viewer/tabs.js";

const COPY_PATIENCE_MILLISECONDS = 3000; // A browser lets a page copy only soon after a click.

export const start = (gradio) => new Viewer(gradio);

class Viewer {
  #notices = new Map();
  #asking = false;
  #outdated = false;
  #followCaret = false;
  #selectNext = null;
  #modeNext = null;
  #answered = null;

  constructor({ element, props, upload }) {
    const part = (id) => element.querySelector(`#${id}`);
    Object.assign(this, { part, props, upload, root: element.firstElementChild });
    this.state = openingState();
    const lessons = props.lessons.map((lesson) => ({ ...lesson, state: stateIn(new URL(lesson.link, location)) }));
    const taught = lessons.flatMap(({ state }) => [state[state.mode], state.secondText]);
    this.history = new History(this.state, [EXAMPLE, EXAMPLE_CHAT, ...taught]);
    part("history").after(examplesButton(part("examples"), lessons, (lesson) => this.#teach(lesson)));
    this.undo = new UndoControls(this.root, (direction) => this.#move(direction));
    this.tabs = new Tabs(() => showInAddress(this.state.sources));
    this.server = new Server((trouble) => {
      if (trouble && this.#asking) this.sides.old = true;
      this.#say("server", trouble && notice("bad", trouble));
    });
    this.edits = new Edits(this.server);
    this.details = new Details(part("details"), this.server);
    this.inspector = new Inspector(
      part("inspector"),
      this.server,
      (side, token) => this.#select(side, token),
      (side, span) => this.#editAt(side, span),
    );
    this.find = new Find(
      part("find"),
      () => this.sides.pictures,
      (side, token) => this.#select(side, token),
      (side, span) => this.#editAt(side, span),
    );
    this.sides = new Sides(part, props.most_sides, {
      choices: () => fetchChoices(this.server),
      load: (source) => this.server.call("load", { source }),
      onChange: () => this.#sidesChanged(),
      onSelect: (side, token) => this.#select(side, token),
      onNeedTemplate: () => this.controls.chat.openTemplate(),
      upToDate: () => this.#upToDate(),
      actions: [
        copyButton("Link", "Copy a link to all this", () => this.#link()),
        copyButton("Command", "Copy the command that does the same", () => this.#command()),
        button("tv-link", () => this.#saveImage(), "Save image", { title: "Save the tokens as a PNG" }),
        legendButton(part("legend")),
        this.find.opener,
      ],
    });
    this.controls = new Controls(this.root, this.state, {
      onEdit: (content, deed) => this.#edited(content, deed),
      onChange: (name) => this.#switchChanged(name),
      onLongPaste: (content) => this.#askAhead(content),
      onMode: (mode) => this.#switchTo(mode),
      onSelection: (range) => this.sides.showSelection(this.state.text, range),
    });
    this.second = new SecondBox(part("second"), part("add-second"), this.state, {
      onStep: (label, changes) => {
        this.#offerBack(this.history.replace(label, changes));
        this.#showState();
        this.#ask();
      },
      onEdit: (content, deed) => this.#edited(content, deed, secondOf(this.state).box),
      onFile: (file) => this.#openFile(file, true),
      onSelection: () => this.sides.showSecondSelection(this.state.secondText, this.second.box.selection),
    });
    onChosen(part("upload"), part("upload-files"), (files) => this.#uploadTokenizer(files));
    onChosen(part("open"), part("open-file"), ([file]) => this.#openFile(file));
    onDropped(this.root, (files, target) =>
      target.closest("#text, #chat, #second")
        ? this.#openFile(files[0], target.closest("#second"))
        : this.#uploadTokenizer(files),
    );
    onLink((linked) => this.#follow(this.history.replace("opening the link", linked)));
    onSaved((isSaved) => {
      for (const side of this.sides.all.filter(({ source }) => isSaved(source))) {
        this.details.show(null);
        side.load(side.source);
      }
    });
    fitToScreen(this.root);
    const linked = stateIn(new URL(location.href));
    if (linked.mode) this.#offerBack(this.history.replace("opening the link", linked));
    else Object.assign(this.state, linked);
    this.#open();
    this.tabs.open(linked.mode && "tokenize");
    if (this.state.forgotten)
      this.#tell("warn", "The text was too long for the browser to keep across a reload.");
    else if (this.history.shortened && !linked.mode)
      this.#tell("warn", "Undo skips some earlier content that was too long to keep across a reload.");
  }

  #open() {
    const { mode, text, ids, sources } = this.state;
    if (mode === "ids" && /^\d+$/.test(ids)) this.#selectNext = 0;
    else if (mode === "text" && text === EXAMPLE && innerWidth > 900) this.#selectNext = 1;
    this.#showState();
    this.sides.open(sources);
  }

  #showState() {
    this.#modeNext = null;
    this.controls.show();
    this.second.show();
    this.undo.show(this.history.labels);
  }

  #follow(replaced) {
    this.#offerBack(replaced);
    this.tabs.show("tokenize");
    scrollTo(0, 0);
    this.#open();
  }

  #teach({ state, sentence }) {
    this.#follow(this.history.openExample(state));
    this.#tell("plain", sentence, "sources");
  }

  #editAt(side, span) {
    const { box } = side.picker ? this.controls : this.second;
    box.select(span.map((point) => side.drawing.text.unitAt(point)));
  }

  async #saveImage() {
    const { sides } = this;
    if (!(await this.#upToDate()) || !sides.all.some((side) => side.drawing?.count))
      return this.#tell("warn", "There are no tokens to save yet.", "tokenizer");
    for (const { view } of sides.pictures) view.drawNow();
    try {
      await saveImage(this.part("tokens"));
    } catch {
      this.#tell("bad", "This browser could not make the image. Take a screenshot instead.");
    }
  }

  #edited(content, deed, box = this.state.mode) {
    const { flippedFor } = this.state;
    if (deed) this.history.replace(deed, { [box]: content });
    else this.history.edit(content, this.undo.run, box);
    if (flippedFor) this.controls.showSwitches();
    this.#offerBack(false);
    this.undo.show(this.history.labels);
    this.#ask(this.state.mode !== "chat" && box);
  }

  /** A conversation's own limit would outlast the box's being cleared. */
  #switchChanged(name) {
    const { mode, chat } = this.state;
    if (name === "limit" && mode === "chat" && limitIn(chat)) {
      this.#edited(changed(chat, { limit: undefined }), "changing the limit");
      this.controls.chat.show(this.state.chat);
    } else this.#ask();
    const second = secondOf(this.state);
    if (name === "limit" && mode === "chat" && second && limitIn(second.content)) {
      this.#edited(changed(second.content, { limit: undefined }), "changing the limit", second.box);
      this.second.show();
    }
  }

  #move(direction) {
    const { sources } = this.state;
    if (!this.history.move(direction)) return;
    this.#offerBack(false);
    this.#showState();
    if (sources === this.state.sources) this.#ask();
    else this.sides.open(this.state.sources);
  }

  /** Offers, errors and lessons are about the last step, so any other step takes them away. */
  #offerBack(replaced) {
    for (const topic of ["news", "tokenizer", "sources"]) this.#say(topic, null);
    if (!replaced) return;
    const restore = button("tv-link", () => this.#move("undo"), "Put it back");
    this.#tell("plain", ["This took the place of what was in the box. ", restore]);
  }

  #sidesChanged() {
    if (String(this.state.sources) !== String(this.sides.sources)) this.#say("sources", null);
    this.state.sources = this.sides.sources;
    showInAddress(this.state.sources);
    announce(this.sides.all[0]);
    if (this.sides.all.some((side) => side.loading)) this.#say("tokenizer", null);
    this.inspector.clear();
    this.find.refresh();
    if (!this.sides.all[0].ready) this.details.show(null);
    this.#ask();
  }

  #question(sides) {
    const { mode, addSpecial, parseSpecial, view, limit } = this.state;
    const sources = sides.map((side) => side.source);
    const second = secondOf(this.state);
    return {
      sources,
      mode,
      content: this.state[mode],
      addSpecial,
      parseSpecial,
      chips: view === "chips",
      limit,
      ...(second && { second: second.content, asPair: second.use === "pair" }),
    };
  }

  /** One request is in flight at a time, and the next one asks about the newest content. */
  async #ask(typed = false) {
    this.#outdated = true;
    this.#followCaret = typed;
    if (this.#asking) return;
    this.#asking = true;
    let answered;
    this.#answered = new Promise((resolve) => (answered = resolve));
    try {
      while (this.#outdated) {
        this.#outdated = false;
        this.sides.busy = true;
        await this.#askOnce();
      }
    } finally {
      this.#asking = false;
      this.sides.busy = false;
      answered(true);
    }
    if (this.#modeNext) this.#switchTo(this.#modeNext);
  }

  /** False if the answer to the newest content does not come in time. */
  #upToDate() {
    const late = new Promise((resolve) => setTimeout(resolve, COPY_PATIENCE_MILLISECONDS, false));
    return !this.#asking || Promise.race([this.#answered, late]);
  }

  #askAhead(content) {
    const sides = this.sides.all.filter((side) => side.ready);
    if (this.#asking || !sides.length || content.length > this.props.most_bytes) return;
    this.server.callAhead("tokenize", { ...this.#question(sides), content });
  }

  async #askOnce() {
    const sides = this.sides.all.filter((side) => side.ready);
    if (!sides.length) return;
    const question = this.#question(sides);
    const tooLarge = Math.max(question.content.length, question.second?.length ?? 0) > this.props.most_bytes;
    const answer = tooLarge ? { error: this.props.too_large } : await this.edits.answerTo(question);
    // An answer to slightly older content is drawn, so tokens keep up with fast typing; no other stale one is.
    const now = this.#question(this.sides.all.filter((side) => side.ready));
    if (
      JSON.stringify({ ...now, content: "", second: "" }) !==
      JSON.stringify({ ...question, content: "", second: "" })
    )
      return;
    if (!sides.every((side) => this.sides.all.includes(side))) return;
    const current = now.content === question.content;
    const caret =
      current && this.#followCaret === "text" && now.mode === "text"
        ? this.controls.box.selection[1]
        : undefined;
    const inSecond = this.#followCaret === "secondText" && now.second === question.second;
    this.inspector.clear();
    this.sides.draw(sides, question, answer, caret, inSecond ? this.second.box.selection[1] : undefined);
    this.second.takesPairs = answer.takesPairs ?? true;
    this.find.refresh();
    const { selection } = this.controls.box;
    if (now.mode === "text" && selection[0] < selection[1])
      this.sides.showSelection(this.state.text, selection);
    const [main] = this.sides.all;
    if (main.drawing?.templateSource) this.controls.chat.templateInUse = main.drawing.templateSource;
    this.second.chat.templateInUse = this.controls.chat.templateInUse;
    for (const editor of [this.controls.chat, this.second.chat])
      editor.promptsByDefault = main.drawing?.framed === true;
    if (!main.ready) return;
    this.details.show(main);
    if (this.#selectNext !== null && this.#selectNext < main.drawing?.count)
      this.#select(main, this.#selectNext);
    this.#selectNext = null;
  }

  #select(side, token) {
    for (const each of this.sides.pictures) each.view.select(each === side ? token : null);
    if (token === null) return this.inspector.clear();
    this.inspector.show(side, token);
    this.details.show(side);
  }

  #switchTo(mode) {
    const { state } = this;
    const { drawing, loading } = this.sides.all[0];
    // What is carried over comes from the answer, so one that is on its way is waited for.
    if (this.history.carriesTo(mode) && (this.#asking || loading)) {
      this.#modeNext = mode;
      this.second.element.hidden = true;
      return this.controls.showAwaited(mode);
    }
    const drawn = drawing?.question.mode === state.mode && drawing.question.content === state[state.mode];
    this.#offerBack(this.history.switchTo(mode, drawn ? drawing : null));
    this.#showState();
    this.#ask();
  }

  #link() {
    const link = linkTo(this.state);
    if (!link) this.#tell("warn", "This is too long for a link that browsers open. Send it as a file.");
    return link;
  }

  async #command() {
    const sides = this.sides.all.filter((side) => side.source);
    return (await this.server.call("command", this.#question(sides))).command;
  }

  async #openFile(file, inSecond = false) {
    const { text, error } =
      file.size > this.props.most_bytes + 3 ? { error: this.props.too_large } : await readText(file);
    if (error) return this.#tell("bad", error);
    const { mode, limit } = this.state;
    const box = (inSecond && secondOf(this.state)?.box) || mode;
    const chat = this.state[box];
    const isTemplate = mode === "chat" && /\.(jinja2?|j2)$/i.test(file.name);
    if (isTemplate && !asChat(chat))
      return this.#tell(
        "bad",
        `The conversation is not JSON, so it cannot take ${file.name}. Fix it first.`,
      );
    const changes = { [box]: isTemplate ? changed(chat, { template: text }) : text };
    if (box === "chat" && !isTemplate) changes.limit = limitIn(text) || limit;
    const lost = this.history.replace(`opening ${file.name}`, changes);
    this.#offerBack(lost && (!isTemplate || asChat(chat).template));
    this.#showState();
    if (isTemplate) (box === mode ? this.controls : this.second).chat.openTemplate();
    this.#ask();
  }

  async #uploadTokenizer(files) {
    const names = files.map((file) => file.name);
    this.#tell("plain", `Uploading ${names.join(", ")}…`, "tokenizer");
    const paths = [];
    try {
      for (const file of files) paths.push((await this.upload(file)).path);
    } catch (failure) {
      return this.#tell("bad", `${names[paths.length]} was not uploaded. ${failure.message}`, "tokenizer");
    }
    const { source, note, error } = await this.server.call("upload", { names, paths });
    if (error) return this.#tell("bad", error, "tokenizer");
    rememberSource(source);
    this.sides.take(source);
    if (note) this.#tell("warn", note, "sources");
  }

  #tell(tone, message, topic = "news") {
    const dismiss = button("tv-close", () => this.#say(topic, null), "✕", { "aria-label": "Dismiss" });
    this.#say(topic, notice(tone, dismiss, message));
  }

  #say(topic, element) {
    if (element?.textContent === this.#notices.get(topic)?.textContent && (topic === "server" || !element)) return;
    this.#notices.set(topic, element);
    fill(this.part("notices"), [...this.#notices.values()]);
  }
}
