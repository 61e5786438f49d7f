// @ts-check
// Sends the server the view of a dataset's rows that a control asks for, and keeps the user's place.

/**
 * @typedef {object} Gradio
 * @property {HTMLElement} element
 * @property {(event: string, data: object) => void} trigger
 * @property {(prop: string, onChange: () => void) => void} watch
 */

/** @param {Gradio} gradio */
export function start({ element, trigger, watch }) {
  /** What to do once the table is drawn anew. @type {(() => void) | null} */
  let then = null;

  /**
   * @param {object} asked
   * @param {() => void} settle
   */
  function ask(asked, settle) {
    then = settle;
    element.ariaBusy = "true";
    trigger("input", { asked });
  }

  /** @param {string} id */
  const focus = (id) => document.getElementById(id)?.focus({ preventScroll: true });
  const showOpened = () => {
    const opened = element.querySelector(".tv-opened");
    for (const row of [opened, opened?.previousElementSibling]) row?.scrollIntoView({ block: "nearest" });
  };

  // The findings, whose buttons filter the table, are in another component of the tab.
  element.closest(".tabitem")?.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    const row = getSelection()?.isCollapsed ? target.closest(".dataset-entry") : null;
    const button = target.closest("[data-view]") ?? row?.querySelector("[data-view]");
    if (!(button instanceof HTMLElement)) return;
    const inTable = element.contains(button);
    const id = inTable ? button.id : "dataset-filter";
    ask(JSON.parse(button.dataset.view ?? "{}"), () => {
      focus(id);
      // Once the file is made, a link to it stands in the button's place.
      if (id === "dataset-keep")
        element.querySelector("a#dataset-keep")?.dispatchEvent(new MouseEvent("click"));
      else if (inTable) showOpened();
      else element.scrollIntoView({ block: "nearest" });
    });
  });

  element.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLSelectElement && "views" in target.dataset)) return;
    ask(JSON.parse(target.value), () => focus(target.id));
  });

  element.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (event.target))), () => {
      focus(element.querySelector('[aria-expanded="true"]')?.id ?? "dataset-go-to");
      showOpened();
    });
  });

  watch("value", () => {
    element.ariaBusy = null;
    // Gradio keeps a control that is still there, with whatever the user last chose in it.
    for (const option of element.querySelectorAll("option")) option.selected = option.defaultSelected;
    then?.();
    then = null;
  });
}
