"""What the page is measured against: a button, `AutoTokenizer` and one styled span a token."""

from html import escape

import gradio as gr
from transformers import AutoTokenizer

COLORS = ("#cde5ff", "#ffdfb5", "#cff2cf", "#e6d9ff", "#fdf2a4", "#ffd5e4")
STYLE = "padding: 2px 4px; margin: 1px; border-radius: 4px; display: inline-block; white-space: pre"


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")

    def draw(text: str) -> str:
        pieces = tokenizer.convert_ids_to_tokens(tokenizer.encode(text))
        spans = "".join(
            f'<span style="background: {COLORS[place % len(COLORS)]}; {STYLE}">{escape(piece)}</span>'
            for place, piece in enumerate(pieces)
        )
        return f'<div id="tokens" data-length="{len(text)}">{spans}</div>'

    with gr.Blocks(analytics_enabled=False) as blocks:
        text = gr.Textbox(lines=4, max_lines=4, elem_id="text")
        gr.Button("Tokenize", elem_id="go").click(draw, text, gr.HTML())
    blocks.launch(ssr_mode=False)


if __name__ == "__main__":
    main()
