// The body of a gr.HTML's `js_on_load`: hands what Gradio gives it to the module named in its props.
// In another site's <gradio-app>, the address, the storage and the modules would be that site's.
const embed = element.closest("gradio-app[src], gradio-app[space]");
if (!embed) {
  import(new URL(`tokviz/${props.module}`, document.baseURI)).then((module) =>
    module.start({ element, props, server, trigger, upload, watch }),
  );
} else if (embed.getAttribute("src")) {
  const frame = { src: embed.getAttribute("src"), title: "tokviz", allow: "clipboard-write" };
  const style = "width: 100%; height: 850px; border: 0";
  embed.replaceWith(Object.assign(document.createElement("iframe"), frame, { style }));
} else {
  const href = `https://huggingface.co/spaces/${embed.getAttribute("space")}`;
  embed.replaceWith(Object.assign(document.createElement("a"), { href, textContent: "Open tokviz" }));
}
