"""What the start of the page is measured against: a Gradio app with one box in it."""

import gradio as gr

if __name__ == "__main__":
    with gr.Blocks(analytics_enabled=False) as blocks:
        gr.Textbox(elem_id="text")
    blocks.launch(ssr_mode=False)
