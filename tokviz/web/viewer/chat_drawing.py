"""A conversation for the live viewer: its tokens under each message's role, its mask and its findings."""

import numpy as np

from tokviz.features.chat.chat import Chat
from tokviz.features.chat.report import headings_of
from tokviz.web.viewer.drawing import Drawing, notes_of, text_drawing


def chat_drawing(chat: Chat, chips: bool = False) -> Drawing:
    drawing = text_drawing(chat.tokens, chips, chat.limit)
    about = "about " * chat.estimated
    trained = "the mask is not known" if chat.trained is None else f"{chat.trained:,} trained"
    trained = about * bool(chat.trained) + trained
    tools = f", {chat.tool_tokens:,} of them for tools" if chat.tool_tokens else ""
    if chat.estimated:  # Its "exact" is about decoding, but would be read as about the count.
        drawing["verdict"] = None
    return drawing | {
        "text": chat.text,
        "template": (~chat.is_content).astype(np.int8),
        "trained": chat.mask,
        "headings": headings_of(chat, [message.role for message in chat.messages]),
        "notes": notes_of(chat.tokens, chat.findings),
        "about": f"{about}{chat.overhead:,} from the template{tools} · {trained}",
        "estimated": chat.estimated,
        "framed": not chat.template,  # By OpenAI's API, with tokens that the vocabulary lacks.
        "templateSource": chat.template,
    }
