// @ts-check
// A conversation's JSON, read and changed without harm to what else it holds.

/**
 * A template prints `1.0` otherwise than `1`, so numbers are kept as written where the browser can.
 * @param {string} _
 * @param {unknown} value
 * @param {{ source: string }} [context]
 */
const asWritten = (_, value, context) =>
  typeof value === "number" && context ? /** @type {any} */ (JSON).rawJSON(context.source) : value;

// JavaScript moves a key such as "2024" to the front of its object, and a template prints keys in order.
// So such a key has one more underscore before it for as long as it is parsed.
const NUMBER_KEY = /([{,]\s*")((?:_|\\u005[fF])*(?:\d|\\u003\d)+"\s*:)/g;
const MARKED_KEY = /(\n *")_(_*\d+":)/g;

/** @param {string} json @returns {any} Null if it is not JSON. */
export function parsed(json) {
  try {
    return JSON.parse(json.replace(NUMBER_KEY, "$1_$2"), asWritten);
  } catch {
    return null;
  }
}

/** @param {unknown} value */
export const written = (value) => JSON.stringify(value, null, 2)?.replace(MARKED_KEY, "$1$2");

/** @param {unknown} value */
export const onOneLine = (value) => written(value).replace(/\n */g, " ");

/** @param {unknown} value */
export const isObject = (value) => value instanceof Object && !Array.isArray(value);

/**
 * A conversation of any form, ShareGPT's too, as an object that can take a template.
 * @param {string} json
 * @returns {Record<string, any> | null}
 */
export function asChat(json) {
  const value = parsed(json);
  if (Array.isArray(value)) return { messages: value };
  return isObject(value) ? value : null;
}

/** The limit that a conversation brings with it, or 0. @param {string} json */
export function limitIn(json) {
  const limit = json.includes('"limit"') ? Number(written(asChat(json)?.limit)) : 0;
  return Number.isInteger(limit) && limit > 0 && limit < 2 ** 31 ? limit : 0;
}

/** @param {string} json @param {Record<string, unknown>} changes An undefined value takes its key out. */
export const changed = (json, changes) => written({ ...asChat(json), ...changes });
