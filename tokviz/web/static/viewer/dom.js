// Making elements and strings. Whatever comes from a user or a tokenizer goes in as text.

/** `h("a", { class: "x", onclick }, "text", child)`. False and null attributes and children are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function button(className, onclick, label, attributes = {}) {
  return h("button", { type: "button", class: className, onclick, ...attributes }, label);
}

export function facts(rows) {
  return h(
    "dl",
    { class: "tv-facts" },
    rows.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export const fold = (summary, ...children) =>
  h("details", { class: "tv-fold" }, h("summary", { class: "tv-muted" }, summary), children);

export const notice = (tone, ...children) =>
  h("p", { class: `tv-notice tv-${tone}`, role: tone === "bad" && "alert" }, children);

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
export const escaped = (text) => text.replace(/[&<>"]/g, (character) => ENTITIES[character]);

export const number = new Intl.NumberFormat("en").format;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A button that copies what `content` gives, and says so in its own label. */
export function copyButton(label, title, content) {
  const element = button("tv-link", copy, label, { title, "aria-live": "polite" });
  async function copy() {
    const text = await content();
    element.textContent = text != null && (await toClipboard(text)) ? "Copied" : "Not copied";
    setTimeout(() => (element.textContent = label), 1200);
  }
  return element;
}

async function toClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain HTTP on another machine has no clipboard API, and a frame may be denied it.
    const put = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", put);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", put);
    return copied;
  }
}
