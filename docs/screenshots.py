"""Retake the pictures in docs/images: `python -m docs.screenshots`."""

import json
from pathlib import Path

from tests.servers import chromium, running_server
from tokviz.report.blocks import viewer_link

IMAGES = Path(__file__).with_name("images")
TEXT = (
    "Tokenizers don't see words: this strawberry has no letters.\n"
    "नमस्ते दुनिया 🍵 Café\n"
    "def area(r):\n"
    "    return 3.14159 * r ** 2"
)
CHAT = [
    {"role": "user", "content": "What does <|im_end|> do?"},
    {"role": "assistant", "content": "It ends a turn."},
]
SCENES = {
    "tokenize": viewer_link(["openai-community/gpt2", "google-t5/t5-small"], text=TEXT),
    "chat": viewer_link(["HuggingFaceTB/SmolLM2-135M-Instruct"], chat=json.dumps({"messages": CHAT})),
}
HEIGHTS = {"tokenize": 865, "chat": 945}


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with running_server() as server, chromium() as browser:
        for name, link in SCENES.items():
            page = browser.new_page(viewport={"width": 1280, "height": HEIGHTS[name]})
            page.set_default_timeout(120_000)
            page.goto(server.url + link)
            page.wait_for_selector("#tokens[data-count]")
            page.get_by_text("GPT2Tokenizer").wait_for()
            if name == "tokenize":
                page.locator("#tokens").get_by_text("izers", exact=True).first.click()
                page.get_by_text("No merge joins").wait_for()
            page.mouse.move(0, 0)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
