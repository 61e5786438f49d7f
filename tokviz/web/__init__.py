"""The page and its server: a Gradio app with some routes of its own."""
