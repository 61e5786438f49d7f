// Timers that run inside the page, for bench_page.py.

const nextFrame = () => new Promise(requestAnimationFrame);

// A task that is queued during a frame's callbacks runs once that frame has been painted.
const painted = () => nextFrame().then(() => new Promise((resolve) => setTimeout(resolve)));

window.twoIdleFrames = async () => {
  await nextFrame();
  const start = performance.now();
  for (let frame = 0; frame < 60; frame++) await nextFrame();
  return (performance.now() - start) / 30;
};

// `window.timed` gives the milliseconds from the next key press until a text of this length is painted.
window.timeUntilDrawn = (length) => {
  let start;
  addEventListener("keydown", (event) => (start = event.timeStamp), { once: true, capture: true });
  window.timed = new Promise((resolve) => {
    const observer = new MutationObserver(async () => {
      if (document.querySelector("#tokens")?.dataset.length !== String(length)) return;
      observer.disconnect();
      await painted();
      resolve(performance.now() - start);
    });
    observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-length"] });
  });
};

window.mostElementsWhileScrolling = async () => {
  const view = document.querySelector(".tv-view");
  let most = 0;
  for (let step = 0; step <= 40; step++) {
    view.scrollTop = (view.scrollHeight * step) / 40;
    await painted();
    most = Math.max(most, document.querySelectorAll("*").length);
  }
  return most;
};
