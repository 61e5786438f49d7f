"""Responses in each server's format, with GPT-2's tokens."""

import json

TOKENS = ["Hello", " world", "!"]
IDS = [15496, 995, 0]
LOGPROBS = [-0.05, -3.0, -1.0]


def entry(token, logprob=-1.0, **more):
    data = token if isinstance(token, bytes) else token.encode()
    own = {"token": data.decode(errors="replace"), "bytes": list(data), "logprob": logprob, **more}
    return own | {"top_logprobs": [own, {"token": " there", "bytes": None, "logprob": -4.0}]}


ENTRIES = list(map(entry, TOKENS, LOGPROBS))


def chat(entries=ENTRIES, content=None, **more):
    content = "".join(each["token"] for each in entries) if content is None else content
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "length"}
    return {"object": "chat.completion", "choices": [choice | {"logprobs": {"content": entries}, **more}]}


def chat_chunks(index=0):
    deltas = [{"delta": {"content": each["token"]}, "logprobs": {"content": [each]}} for each in ENTRIES]
    parts = [{"delta": {"role": "assistant"}}, *deltas, {"delta": {}, "finish_reason": "length"}]
    return [{"choices": [{"index": index, **part}]} for part in parts]


def completion(tokens=TOKENS, logprobs=LOGPROBS, text="Hello world!", **more):
    other = "token_id:612" if tokens[0].startswith("token_id:") else " there"
    tops = [each and {token: each, other: -4.0} for token, each in zip(tokens, logprobs, strict=True)]
    columns = {"tokens": tokens, "token_logprobs": logprobs, "top_logprobs": tops}
    return {"choices": [{"index": 0, "text": text, "logprobs": columns, "finish_reason": "length", **more}]}


def responses_api():
    part = {"type": "output_text", "text": "Hello world!", "annotations": [], "logprobs": ENTRIES}
    output = [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}]
    stop = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return {"object": "response", "error": None, "output": output, **stop}


def responses_events():
    kind = "response.output_text.delta"
    return [
        {
            "type": "response.created",
            "response": {"object": "response", "status": "in_progress", "output": []},
        },
        *({"type": kind, "delta": each["token"], "logprobs": [each | {"bytes": None}]} for each in ENTRIES),
        {"type": "response.output_text.done", "text": "Hello world!", "logprobs": ENTRIES},
        {"type": "response.incomplete", "response": responses_api()},
    ]


def ollama_chunks():
    chunks = [{"message": {"content": each["token"]}, "done": False, "logprobs": [each]} for each in ENTRIES]
    return [*chunks, {"message": {"content": ""}, "done": True, "done_reason": "length", "eval_count": 3}]


def events(chunks):
    named = (f"event: {chunk['type']}\n" if "type" in chunk else "" for chunk in chunks)
    return "".join(f"{name}data: {json.dumps(chunk)}\n\n" for name, chunk in zip(named, chunks, strict=True))
