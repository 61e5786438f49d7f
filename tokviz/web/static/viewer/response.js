// @ts-check
// What only a server's response has: a token's probability and alternatives, and its least likely tokens.

import { marked } from "./blocks.js";
import { button, h, number } from "./dom.js";

/**
 * @typedef {{ ids: Int32Array, labels: Int32Array, logprobs: Float64Array }} Candidates
 * @typedef {{ labels: string[], tokens: Candidates, others: Candidates, bounds: Int32Array }} Response
 */

/** As `percent` of picture/probabilities.py writes it. @param {number} logprob */
function percent(logprob) {
  const share = Math.exp(logprob);
  if (Number.isNaN(share)) return "not given";
  if (share < 0.0001) return "<0.01%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${share < 0.01 ? (100 * share).toFixed(2) : Number((100 * share).toPrecision(3))}%`;
}

/** @param {Response} response @param {number} token */
export function probabilityBars({ labels, tokens, others, bounds }, token) {
  /** @param {Candidates} candidates @param {number} index @param {boolean} chosen */
  const bar = (candidates, index, chosen) => {
    const logprob = candidates.logprobs[index];
    const label = h("bdi", { class: "tv-mono" });
    label.innerHTML = marked(labels[candidates.labels[index]]);
    const meter =
      !Number.isNaN(logprob) && h("i", { class: "tv-meter", style: `width:${100 * Math.exp(logprob)}%` });
    const cells = [h("th", { scope: "row" }, label), h("td", {}, meter), h("td", {}, percent(logprob))];
    return h("tr", { "aria-current": chosen && "true" }, cells);
  };
  const logprob = tokens.logprobs[token];
  if (Number.isNaN(logprob) && bounds[token] === bounds[token + 1])
    return h("p", { class: "tv-probability tv-muted" }, "The response gives no probability for this token.");
  const indexes = Array.from({ length: bounds[token + 1] - bounds[token] }, (_, at) => bounds[token] + at);
  const own = indexes.find((index) =>
    others.ids[index] >= 0
      ? others.ids[index] === tokens.ids[token]
      : others.labels[index] === tokens.labels[token],
  );
  const rows = indexes.map((index) => bar(others, index, index === own));
  const exact =
    !Number.isNaN(logprob) && h("span", { class: "tv-muted" }, ` · log ${logprob.toPrecision(4)}`);
  return h(
    "div",
    { class: "tv-probability" },
    h("p", {}, "Probability ", h("b", {}, percent(logprob)), exact),
    h("table", { class: "tv-bars" }, rows, own === undefined && bar(tokens, token, true)),
  );
}

/** @param {Int32Array} tokens The least likely first. @param {(token: number) => void} select */
export function leastLikelyStepper(tokens, select) {
  let step = -1;
  const label = h("span", { role: "status" }, "Least likely");
  /** @param {number} direction */
  const stepBy = (direction) => {
    step = step < 0 ? 0 : (step + direction + tokens.length) % tokens.length;
    label.textContent = `Least likely: ${number(step + 1)} of ${number(tokens.length)}`;
    select(tokens[step]);
  };
  return h(
    "span",
    { class: "tv-least-likely" },
    button("tv-button", () => stepBy(-1), "‹", { "aria-label": "Previous unlikely token" }),
    button("tv-button", () => stepBy(1), "›", { "aria-label": "Next unlikely token" }),
    label,
  );
}
