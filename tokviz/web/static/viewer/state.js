// What the user has chosen and typed: its defaults and its links (render/viewer/links.py).

import { limitIn } from "./chat_json.js";
import { keptState } from "./history/kept.js";
import { linkedSecond, secondOf } from "./history/second.js";

export const EXAMPLE = `Tokenizers don't see words: this strawberry has no letters.
नमस्ते दुनिया 🍵
def area(r):
    return 3.14159 * r ** 2`;

export const EXAMPLE_CHAT = JSON.stringify(
  {
    messages: [
      { role: "system", content: "Answer in one sentence." },
      { role: "user", content: "How many r's are in strawberry?" },
      { role: "assistant", content: "There are three." },
    ],
  },
  null,
  2,
);
const MODES = ["text", "chat", "ids"];
const LONGEST_LINK = 2 ** 20; // The longest address that Firefox opens.

export function openingState() {
  const defaults = {
    sources: [""], // The server's default.
    mode: "text",
    text: EXAMPLE,
    chat: EXAMPLE_CHAT,
    ids: "",
    idsFrom: "",
    textFrom: "",
    secondText: "",
    secondChat: "",
    secondTextAs: "",
    secondChatAs: "",
    addSpecial: true,
    flippedFor: null,
    parseSpecial: true,
    whitespace: true,
    view: "flow",
    limit: 0,
  };
  // Over what was kept, a link is a step that can be undone.
  return { ...defaults, ...(keptState() ?? stateIn(new URL(location.href))) };
}

export function stateIn(url) {
  const state = {};
  const source = url.searchParams.get("tokenizer");
  if (source) state.sources = [source, ...url.searchParams.getAll("compare").filter(Boolean)];
  const fragment = new URLSearchParams(url.hash.slice(1));
  const mode = MODES.find((each) => fragment.has(each));
  if (!mode) return state;
  const limit = Number(fragment.get("limit"));
  return {
    ...state,
    mode,
    [mode]: fragment.get(mode),
    ...linkedSecond(mode, fragment),
    addSpecial: fragment.get("special") !== "0",
    flippedFor: null,
    parseSpecial: fragment.get("parse") !== "0",
    limit:
      Number.isSafeInteger(limit) && limit > 0 ? limit : mode === "chat" ? limitIn(fragment.get(mode)) : 0,
    whitespace: fragment.get("whitespace") !== "0",
    view: fragment.get("view") === "chips" ? "chips" : "flow",
  };
}

function addressOf(sources, base = location.href) {
  const url = new URL(base);
  const [main, ...others] = sources;
  url.hash = "";
  url.searchParams.delete("tokenizer");
  url.searchParams.delete("compare");
  if (main) url.searchParams.set("tokenizer", main);
  for (const source of others) url.searchParams.append("compare", source);
  url.search = url.search.replaceAll("%2F", "/");
  return url;
}

/** The fragment is dropped once it is read, or a reload would put it over later edits. */
export function showInAddress(sources) {
  history.replaceState(history.state, "", addressOf(sources));
}

/** Null if it is too long to open. The page's other parameters stay out: a private Space's hold its token. */
export function linkTo(state) {
  const fragment = new URLSearchParams({ [state.mode]: state[state.mode] });
  const second = secondOf(state);
  if (second) fragment.set(second.use, second.content);
  if (!state.addSpecial) fragment.set("special", "0");
  if (!state.parseSpecial) fragment.set("parse", "0");
  if (!state.whitespace) fragment.set("whitespace", "0");
  if (state.limit) fragment.set("limit", state.limit);
  if (state.view === "chips") fragment.set("view", "chips");
  const link = `${addressOf(state.sources, location.origin + location.pathname)}#${fragment}`;
  return link.length > LONGEST_LINK ? null : link;
}

/** A link anywhere on the page, or one pasted into the address bar, opens without a reload. */
export function onLink(follow) {
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.('a[href^="?tokenizer="]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(stateIn(new URL(link.href)));
  });
  addEventListener("hashchange", (event) => {
    const linked = stateIn(new URL(event.newURL));
    if (linked.mode) follow(linked);
  });
}
