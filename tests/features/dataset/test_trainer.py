"""`dataset` beside real trainers: of a trainer itself, and of the rows that TRL would be given."""

import random
from importlib.resources import files

import numpy as np
import pytest

import tokviz
from tests.chats import SMOLLM, assistant, user
from tests.samples import npm_sample

pytestmark = pytest.mark.exhaustive

WORDS = ["tide", "Oslo", "high", "the", "is", "12", "naïve", "海", "🌊", "oak,", "why?", "a\nb"]
TREES = [{"text": f"{'An oak. ' * (number % 7 + 1)}"} for number in range(20)]


def sentence(draw):
    return " ".join(draw.choices(WORDS, k=draw.randint(1, 12)))


def history(draw):
    """Up to three turns of the user's, with replies between them."""
    return [(user, assistant)[number % 2](sentence(draw)) for number in range(draw.choice([1, 3, 5]))]


def said(draw):
    return [assistant(sentence(draw))]


def ending(draw):
    return draw.choice(["", " "]) + sentence(draw)


def string_prompt(draw):
    return sentence(draw) + draw.choice(["", " ", ":\n"])


SHAPES = {
    "messages": lambda draw: {"messages": history(draw) + said(draw)},
    "strings": lambda draw: {"prompt": string_prompt(draw), "completion": ending(draw)},
    "completion": lambda draw: {"prompt": history(draw), "completion": said(draw)},
    "string sides": lambda draw: {
        "prompt": string_prompt(draw),
        "chosen": ending(draw) + ".",
        "rejected": ending(draw),
    },
    "sides": lambda draw: {"prompt": history(draw), "chosen": said(draw), "rejected": [assistant("No.")]},
    "bare sides": lambda draw: {
        "chosen": (prompt := sentence(draw)) + " yes " + sentence(draw),
        "rejected": prompt + draw.choice([" no", " yes"]),
    },
}


def rows_of(shape, count=30):
    draw = random.Random(shape)
    return [SHAPES[shape](draw) for _ in range(count)]


def auto(source=SMOLLM):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


@pytest.fixture(scope="module")
def smol():
    return auto()


@pytest.fixture(scope="module", params=["smollm", "qwen3", "llama3_1"])
def each_tokenizer(request):
    return auto(SMOLLM if request.param == "smollm" else npm_sample(request.param))


def tiny_model(tokenizer):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))


@pytest.fixture
def trl_trainer(tmp_path):
    import datasets
    import trl

    def make(rows, tokenizer, stream=False, **settings):
        table = datasets.Dataset.from_list(rows)
        settings |= {"output_dir": tmp_path, "use_cpu": True, "bf16": False, "report_to": []}
        common = {"train_dataset": table.to_iterable_dataset() if stream else table}
        common["processing_class"] = tokenizer
        if "chosen" in rows[0]:
            models = tiny_model(tokenizer), tiny_model(tokenizer)
            return trl.DPOTrainer(*models, args=trl.DPOConfig(**settings), **common)
        return trl.SFTTrainer(tiny_model(tokenizer), args=trl.SFTConfig(**settings), **common)

    return make


@pytest.fixture
def plain_trainer(tmp_path, smol):
    from transformers import Trainer, TrainingArguments

    def make(rows, collator, model=None, tokenizer=smol):
        arguments = TrainingArguments(tmp_path, use_cpu=True, report_to=[], max_steps=5)
        return Trainer(model or tiny_model(smol), arguments, collator, rows, processing_class=tokenizer)

    return make


def figures(*arguments, **options):
    rows = []
    return tokviz.dataset(*arguments, take_rows=rows.extend, **options), rows


def kinds(summary, severity="warning"):
    return {tally.kind: tally.count for tally in summary.findings if tally.severity == severity}


def trained_in_loader(trainer):
    batches = trainer.get_train_dataloader()
    masks = (each["labels"] != -100 if "labels" in each else each["completion_mask"] for each in batches)
    return sum(int(mask.sum()) for mask in masks)


def prepared_counts(row):
    """The tokens and the trained tokens of a row that TRL has prepared."""
    if "labels" in row:
        return len(row["input_ids"]), sum(label != -100 for label in row["labels"])
    trained = len(row["chosen_ids"]) + len(row["rejected_ids"])
    return 2 * len(row["prompt_ids"]) + trained, trained


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_are_counted_as_trl_prepares_them(trl_trainer, each_tokenizer, shape):
    rows = rows_of(shape)
    trainer = trl_trainer(rows, each_tokenizer)
    expected = list(map(prepared_counts, trainer.train_dataset))
    for inputs in ([trainer], [trainer.train_dataset, each_tokenizer]):
        assert [(row.tokens, row.trained) for row in figures(*inputs)[1]] == expected
    summary, measured = figures(rows, each_tokenizer)
    # Of messages, the report counts the replies, and says that TRL trains on all.
    trained = "tokens" if summary.trained_label == "in replies" else "trained"
    assert [(row.tokens, getattr(row, trained)) for row in measured] == expected


def test_a_boundary_merge_is_where_trl_moves_the_prompts_end(trl_trainer, each_tokenizer):
    rows = rows_of("strings")
    prepared = trl_trainer(rows, each_tokenizer).train_dataset
    moved = [row["labels"].count(-100) < len(each_tokenizer(row["prompt"]).input_ids) for row in prepared]
    found = [row.warned for row in figures(rows, each_tokenizer)[1]]
    assert found == moved
    assert 0 < sum(moved) < len(rows)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"assistant_only_loss": True},
        {"pad_to_multiple_of": 16},
        {"padding_free": True, "max_length": None, "pad_to_multiple_of": 16},
        {"packing": True, "max_length": 256},
        {"packing": True, "max_length": 256, "assistant_only_loss": True, "pad_to_multiple_of": 7},
        {"packing": True, "max_length": 32, "packing_strategy": "wrapped"},
        {"packing": True, "max_length": 32, "packing_strategy": "bfd_split", "assistant_only_loss": True},
        {"stream": True, "max_steps": 2},
    ],
    ids=str,
)
def test_a_sound_trainer_has_its_loaders_figures_and_no_warning(trl_trainer, settings):
    trainer = trl_trainer(rows_of("messages"), auto(npm_sample("qwen3")), **settings)
    summary = tokviz.dataset(trainer)
    assert summary.tokens == sum(len(row["input_ids"]) for row in trainer.train_dataset)
    assert summary.trained == trained_in_loader(trainer)
    assert summary.packed_rows == (len(trainer.train_dataset) if "packing" in settings else 0)
    assert (kinds(summary), summary.over_limit) == ({}, 0)


@pytest.mark.parametrize("mode", ["keep_start", "keep_end"])
@pytest.mark.parametrize("shape", ["messages", "sides"])
def test_the_rows_that_a_trainer_cuts_are_found(trl_trainer, smol, shape, mode):
    rows = rows_of(shape, 100)
    whole = [row.length for row in figures(trl_trainer(rows, smol, max_length=None))[1]]
    limit = sorted(whole)[60]  # So some rows only just fit.
    trainer = trl_trainer(rows, smol, max_length=limit, truncation_mode=mode)
    summary, measured = figures(trainer)
    dropped = len(rows) - len(trainer.train_dataset)
    assert kinds(summary).get("skipped_row", 0) == dropped
    assert summary.over_limit == kinds(summary)["over_limit"]
    if shape == "sides":
        assert summary.over_limit == sum(each > limit for each in whole) - dropped
    else:  # What stays unseen is the loss of only the last line end, or of the template's own system turn.
        unseen = 1 if mode == "keep_start" else 21
        missed = {length - limit for length, row in zip(whole, measured, strict=True) if not row.was_cut}
        assert {lost for lost in missed if lost > 0} <= {unseen}
        assert all(length > limit for length, row in zip(whole, measured, strict=True) if row.was_cut)
    assert summary.trained == trained_in_loader(trainer)


def test_only_the_rows_that_the_trainer_dropped_are_charged_to_it(trl_trainer, smol):
    trainer = trl_trainer(rows_of("completion"), smol, max_length=60)
    dropped = 30 - len(trainer.train_dataset)
    trainer.train_dataset = trainer.train_dataset.select([0, 1])
    assert kinds(tokviz.dataset(trainer))["skipped_row"] == dropped > 0
    stream = trl_trainer(rows_of("completion"), smol, stream=True, max_length=60, max_steps=1)
    assert "skipped_row" in kinds(tokviz.dataset(stream), "note")


def test_blocks_of_the_trainers_length_are_not_called_cut(trl_trainer, smol):
    ids = smol.encode("An oak. " * 20)
    blocks = tokviz.dataset(trl_trainer([{"input_ids": ids[:16]}], smol, max_length=16))
    assert (blocks.over_limit, kinds(blocks), kinds(blocks, "note")["over_limit"]) == (0, {}, 1)
    longer = tokviz.dataset(trl_trainer([dict(smol("An oak. " * 20))], smol, max_length=16))
    assert (longer.over_limit, kinds(longer)) == (1, {"over_limit": 1})


@pytest.mark.parametrize("shape", ["completion", "sides"])
@pytest.mark.parametrize("name", ["glm4_7", "llama3_1", "nemotron_3_nano", "qwen3_5_nothink"])
def test_a_completion_starts_where_trl_says_though_the_prompt_is_no_prefix(trl_trainer, name, shape):
    tokenizer = auto()
    tokenizer.chat_template = files("trl").joinpath(f"chat_templates/{name}.jinja").read_text()
    rows = rows_of(shape, 5)
    for row in rows:
        row.get("chosen", row.get("completion"))[0]["reasoning_content"] = "Hm."
    expected = list(map(prepared_counts, trl_trainer(rows, tokenizer).train_dataset))
    assert [(row.tokens, row.trained) for row in figures(rows, tokenizer)[1]] == expected


def test_a_collator_that_masks_the_stop_is_found_and_drawn(plain_trainer, smol):
    from transformers import DataCollatorForLanguageModeling

    rows = [dict(smol.apply_chat_template(row["messages"])) for row in rows_of("messages")]
    trainer = plain_trainer(rows, DataCollatorForLanguageModeling(smol, mlm=False))
    summary = tokviz.dataset(trainer)
    assert (kinds(summary), summary.trained) == ({"masked_stop": 30}, trained_in_loader(trainer))
    assert [row.ids.tolist()[: len(rows[0]["input_ids"])] for row in summary.sample.rows[:1]] == [
        rows[0]["input_ids"]
    ]
    assert "tv-trained" in summary._repr_html_()


def test_an_encoder_decoders_labels_are_a_second_side(plain_trainer):
    from transformers import DataCollatorForSeq2Seq, T5Config, T5ForConditionalGeneration

    t5 = auto("google-t5/t5-small")
    sizes = {"d_model": 8, "d_ff": 8, "d_kv": 8, "num_layers": 1, "num_heads": 1}
    model = T5ForConditionalGeneration(T5Config(decoder_start_token_id=0, **sizes))
    rows = [dict(t5(row["text"], text_target="Eine Eiche.")) for row in TREES]
    summary = tokviz.dataset(plain_trainer(rows, DataCollatorForSeq2Seq(t5, model), model, t5))
    assert (summary.trained, kinds(summary)) == (sum(len(row["labels"]) for row in rows), {})


def test_no_random_state_changes_and_nothing_in_the_trainer(plain_trainer):
    import torch
    from transformers import DataCollatorForLanguageModeling

    bert = auto("google-bert/bert-base-uncased")
    masker, own = DataCollatorForLanguageModeling(bert, seed=1), random.Random(1)

    def collate(examples):
        own.random(), random.random(), np.random.random(), torch.rand(1)
        return masker([{"input_ids": example.pop("input_ids")} for example in examples])

    def state():
        numbers = own.getstate(), random.getstate(), np.random.get_state()[1:3]
        held = vars(trainer), vars(trainer.accelerator), vars(masker), rows
        return repr(numbers), torch.get_rng_state().tolist(), repr(held)

    rows = [{"input_ids": bert.encode(row["text"])} for row in TREES]
    trainer = plain_trainer(rows, collate, tokenizer=bert)
    before = state()
    summary = tokviz.dataset(trainer)
    assert state() == before
    assert 0 < summary.trained < summary.tokens / 2


def stream_of(items):
    import torch

    class Stream(torch.utils.data.IterableDataset):
        def __init__(self):
            self.items = items

        def __iter__(self):
            return self.items

    return Stream()


def test_a_stream_is_not_used_up(plain_trainer, smol):
    from transformers import DataCollatorWithFlattening

    rows = [{"input_ids": smol.encode(row["text"])} for row in TREES]
    stream = stream_of(iter(rows))
    summary = tokviz.dataset(plain_trainer(stream, DataCollatorWithFlattening()))
    assert (summary.rows, summary.tokens) == (20, sum(len(row["input_ids"]) for row in rows))
    assert list(stream) == rows

    running = stream_of(row for row in rows)
    with pytest.raises(tokviz.InputError, match="use it up"):
        tokviz.dataset(plain_trainer(running, DataCollatorWithFlattening()))
    assert list(running) == rows


def test_a_stream_without_end_is_read_in_part(plain_trainer):
    from transformers import DataCollatorWithFlattening

    endless = stream_of(iter(lambda: {"input_ids": [504, 6376, 2]}, None))
    summary = tokviz.dataset(plain_trainer(endless, DataCollatorWithFlattening()))
    assert summary.rows == 10_000
    assert "only the first 10,000" in summary._repr_html_()


def test_what_cannot_apply_to_a_trainer_is_refused(plain_trainer):
    trainer = plain_trainer([{"input_ids": [1]}], list)
    with pytest.raises(tokviz.InputError, match="no input_ids"):
        tokviz.dataset(trainer)
    with pytest.raises(tokviz.InputError, match="no option"):
        tokviz.dataset(trainer, template="none")
    with pytest.raises(tokviz.InputError, match="cannot make its batches"):
        tokviz.dataset(plain_trainer(TREES, None))
