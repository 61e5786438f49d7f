"""Batches from transformers' own NumPy collators."""

import random
from functools import cache

import transformers as hf

import tokviz

TEXTS = [
    "The tide turns at noon.",
    "Yes",
    "No, no, no!",
    "Båten går klokka åtte, om været holder.",
    "def area(r):\n    return 3.14 * r * r\n",
    "Two ferries left the harbour before dawn, and only one of them came back with the mail.",
    "1 + 1 = 2",
    "明天会下雨吗？",
]


@cache
def both(source):
    """transformers' tokenizer, and ours."""
    return hf.AutoTokenizer.from_pretrained(source), tokviz.load(source)


def rows_of(batch, attention=True):
    """The arguments of `check_labels` for each row."""
    none = [None] * len(batch["input_ids"])
    masks = batch.get("attention_mask", none) if attention else none
    return list(zip(batch["input_ids"], batch["labels"], masks, strict=True))


def documents(library, texts):
    return [library(text + library.eos_token) for text in texts]


def completions(library, texts):
    """The prompt is masked, with its own end of turn if there is a template."""
    rows = []
    for question, answer in zip(texts, reversed(texts), strict=True):
        prompt, whole = question + "\n", question + "\n" + answer + library.eos_token
        if library.chat_template:
            asked = [{"role": "user", "content": question}]
            prompt = library.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
            whole = library.apply_chat_template(
                [*asked, {"role": "assistant", "content": answer}], tokenize=False
            )
        head, ids = library([prompt, whole], add_special_tokens=not library.chat_template)["input_ids"]
        rows.append({"input_ids": ids, "labels": [-100] * len(head) + ids[len(head) :]})
    return rows


def causal_batches(library, texts):
    """Sound ones, by name. The pad token may be the stop."""
    by_position = hf.DataCollatorForSeq2Seq(library, return_tensors="np", pad_to_multiple_of=8)
    flatten = hf.DataCollatorWithFlattening(return_tensors="np")
    plain = [{"input_ids": row["input_ids"], "labels": row["input_ids"]} for row in documents(library, texts)]
    yield "documents", by_position(plain)
    yield "completions", by_position(completions(library, texts))
    yield "packed documents", flatten(documents(library, texts))
    yield "packed completions", flatten(completions(library, texts))
    by_id = hf.DataCollatorForLanguageModeling(library, mlm=False, return_tensors="np")
    stream = [token for row in documents(library, texts) for token in row["input_ids"]]
    yield "truncated", by_id([library(text * 9, truncation=True, max_length=6) for text in texts])
    if library.pad_token != library.eos_token:
        yield "language modeling", by_id(documents(library, texts))
        yield "blocks", by_id([{"input_ids": stream[at : at + 9]} for at in range(0, len(stream) - 9, 9)])
    yield from classified(library, texts)


def classified(library, texts):
    rows = [dict(library(text)) for text in texts]
    pad = hf.DataCollatorWithPadding(library, return_tensors="np")
    yield "classes", pad([row | {"label": number % 3} for number, row in enumerate(rows)])
    yield "scores", pad([row | {"label": number / 7} for number, row in enumerate(rows)])
    yield "several classes", pad([row | {"label": [0.0, 1.0, 1.0]} for row in rows])
    pick = random.Random(len(texts[0]))
    special = set(library.all_special_ids) - {library.unk_token_id}
    tags = [
        [-100 if n in special else pick.choice((0, 0, 0, 1, 2, 8)) for n in row["input_ids"]] for row in rows
    ]
    tag = hf.DataCollatorForTokenClassification(library, return_tensors="np")
    yield "tags", tag([row | {"labels": labels} for row, labels in zip(rows, tags, strict=True)])


def encoder_batches(library, texts):
    rows = [library(text) for text in texts]
    for seed in range(1, 21) if library.mask_token else ():
        yield "masked LM", hf.DataCollatorForLanguageModeling(library, return_tensors="np", seed=seed)(rows)
    pairs = [library(text, text_target=target) for text, target in zip(texts, reversed(texts), strict=True)]
    yield "seq2seq", hf.DataCollatorForSeq2Seq(library, return_tensors="np")(pairs)
    alike = hf.DataCollatorForSeq2Seq(library, return_tensors="np", padding="max_length", max_length=256)
    yield "seq2seq of one length", alike(pairs)
    yield from classified(library, texts)
