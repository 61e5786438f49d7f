// An init script that puts a new viewer in an open page, which costs far less than loading Gradio again.
// All of the viewer's state is in its one object, its markup, its global listeners and the storage.

(() => {
  if (window !== top || location.hostname !== "127.0.0.1") return;
  const clearStorage = () => [localStorage, sessionStorage].forEach((area) => area.clear());
  const holder = () => document.querySelector("#viewer .tv-viewer")?.parentElement;
  // What was stored before the page loaded has reached other scripts than the viewer's.
  let reusable = localStorage.length + sessionStorage.length === 0;
  let listeners = new AbortController();
  let stoppedIn = null;

  for (const target of [window, document]) {
    const add = target.addEventListener.bind(target);
    target.addEventListener = (type, listener, options) => {
      add(type, listener, options);
      if (!new Error().stack.includes("/tokviz/viewer.js")) return;
      listeners.signal.addEventListener("abort", () => target.removeEventListener(type, listener, options));
    };
  }

  // A stopped viewer gets no more answers. One that has lost the server may still be trying again.
  const send = fetch;
  window.fetch = async (address, options) => {
    if (!String(address).includes("/viewer/")) return send(address, options);
    const { signal } = listeners;
    try {
      const response = await send(address, options);
      await response.clone().arrayBuffer();
      return signal.aborted ? new Promise(() => {}) : response;
    } catch (failure) {
      if (signal.aborted) return new Promise(() => {});
      reusable = false;
      throw failure;
    }
  };

  /** For a test that has patched the page's modules. */
  window.forbidRestart = () => void (reusable = false);

  /** Remove the viewer. False if the page holds other state, as it does once another tab was opened. */
  window.stopViewer = () => {
    if (stoppedIn) return stoppedIn.isConnected;
    const started = document.querySelector("#viewer .tv-side");
    const otherTabs = document.querySelector("#tabs > [role=tabpanel]:not(#tokenize-tab) *");
    if (!reusable || !started || otherTabs || location.search.includes("__theme")) return false;
    listeners.abort();
    stoppedIn = holder();
    stoppedIn.replaceChildren();
    delete document.documentElement.dataset.viewerSource;
    history.replaceState(null, "", "?stopped"); // So that going to any link loads the page.
    clearStorage();
    addEventListener("pagehide", clearStorage);
    return true;
  };

  /** Start a viewer at this address, as on_load.js does but without uploads. False if none was stopped. */
  window.startViewer = async (address) => {
    if (!stoppedIn || new URL(address).origin !== location.origin) return false;
    const element = stoppedIn;
    const { props } = window.gradio_config.components.find((each) => each.props.elem_id === "viewer");
    const { start } = await import(new URL("tokviz/viewer.js", document.baseURI));
    stoppedIn = null;
    listeners = new AbortController();
    removeEventListener("pagehide", clearStorage);
    history.replaceState(null, "", address);
    scrollTo(0, 0);
    element.innerHTML = props.html_template;
    start({ element, props: props.props });
    return true;
  };
})();
