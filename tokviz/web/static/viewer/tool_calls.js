// @ts-check
// A message's tool calls, as rows under it.

import { isObject, onOneLine, parsed } from "./chat_json.js";
import { button, h } from "./dom.js";
import { textBox } from "./text_box.js";

/** @typedef {{ role: string, content?: unknown, tool_calls?: any[], tool_call_id?: string }} Message */

/** Whether rows can show its calls. @param {Message} message */
export const hasPlainCalls = ({ tool_calls: calls }) =>
  Array.isArray(calls) && calls.every((call) => typeof (call?.function ?? call)?.name === "string");

/** The last reply makes the call, or else a new one. @param {Message[]} messages */
export function addCall(messages) {
  let reply = messages.at(-1);
  if (reply?.role !== "assistant" || (reply.tool_calls && !hasPlainCalls(reply))) {
    messages.push((reply = { role: "assistant", content: "" }));
  }
  const taken = new Set(messages.flatMap(callsOf).map((call) => call.id));
  // Mistral's templates want an id of nine letters and digits.
  const idOf = (/** @type {number} */ count) => `call${String(count).padStart(5, "0")}`;
  let count = 1;
  while (taken.has(idOf(count))) count++;
  const call = { id: idOf(count), type: "function", function: { name: "get_weather", arguments: {} } };
  (reply.tool_calls ??= []).push(call);
}

/** A tool's result while a call waits for one; else the other speaker's turn. @param {Message[]} messages */
export function nextMessage(messages) {
  const last = messages.findLastIndex(({ role }) => role !== "tool");
  const results = messages.length - 1 - last;
  const waiting = last >= 0 && callsOf(messages[last])[resultsOf(messages, last).indexOf(undefined)];
  if (waiting) return { role: "tool", content: "", tool_call_id: waiting.id };
  return { role: results || messages[last]?.role === "user" ? "assistant" : "user", content: "" };
}

/** Remove a message, with the results of its calls. @param {Message[]} messages @param {number} position */
export function removeMessage(messages, position) {
  for (const each of [messages[position], ...resultsOf(messages, position)]) drop(messages, each);
}

/** @param {Message[]} messages @param {Message | undefined} message */
function drop(messages, message) {
  if (message) messages.splice(messages.indexOf(message), 1);
}

/**
 * The result of each call of a message, if it has one: by its id, or where ids do not tell, by its order.
 * @param {Message[]} messages
 * @param {number} position
 */
function resultsOf(messages, position) {
  const end = messages.findIndex(({ role }, index) => index > position && role !== "tool");
  const left = messages.slice(position + 1, end < 0 ? undefined : end);
  return callsOf(messages[position]).map(({ id }) => {
    const result =
      left.find((each) => id && each.tool_call_id === id) ?? left.find((each) => !id || !each.tool_call_id);
    drop(left, result);
    return result;
  });
}

/**
 * @param {Message[]} messages
 * @param {number} position That of the message whose calls are drawn.
 * @param {() => void} onEdit
 * @param {() => void} onRemove
 */
export function callRows(messages, position, onEdit, onRemove) {
  const message = messages[position];
  const calls = callsOf(message);
  return calls.map((call, index) => {
    const [called, which] = [call.function ?? call, `tool call ${index + 1} of message ${position + 1}`];
    const remove = () => {
      drop(messages, resultsOf(messages, position)[index]);
      calls.splice(index, 1);
      if (!calls.length) delete message.tool_calls;
      onRemove();
    };
    const name = textBox(`Name in ${which}`, called.name, { rows: 1 }, (/** @type {string} */ typed) => {
      called.name = typed;
      onEdit();
    });
    return h(
      "div",
      { class: "tv-call" },
      h("span", { class: "tv-muted" }, "calls"),
      name,
      argumentsBox(called, `Arguments in ${which}`, onEdit),
      button("tv-close", remove, "✕", { "aria-label": `Remove ${which}` }),
    );
  });
}

/** @param {Message} message */
const callsOf = (message) => (hasPlainCalls(message) && message.tool_calls) || [];

/**
 * Arguments that came as a string of JSON stay one, since templates print the two forms differently.
 * @param {{ arguments?: unknown }} called
 * @param {string} label
 * @param {() => void} onEdit
 */
function argumentsBox(called, label, onEdit) {
  const given = called.arguments ?? {};
  const staysString = typeof given === "string" && isObject(parsed(given));
  const text = typeof given === "string" ? given : onOneLine(given);
  const hint = h("span", { class: "tv-muted" }, "Not a JSON object, so the template gets it as a string.");
  hint.hidden = isObject(parsed(text));
  const box = textBox(label, text, { rows: 1 }, (/** @type {string} */ typed) => {
    const value = parsed(typed);
    hint.hidden = isObject(value);
    called.arguments = isObject(value) && !staysString ? value : typed;
    onEdit();
  });
  return h("div", {}, box, hint);
}
