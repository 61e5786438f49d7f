"""Learn a new vocabulary with the trainers of `tokenizers`, and try out the split that feeds them."""

import json
import os
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tokenizers import AddedToken, Regex, models, pre_tokenizers, processors, trainers
from tokenizers import Tokenizer as Engine

from tokviz.core.probes import PROBES
from tokviz.features.train.corpus import Reading
from tokviz.features.train.plan import Plan, pattern_remedy, regex_of
from tokviz.features.train.recipes import Model, Step, in_sequence
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.wording import Report
from tokviz.runtime.workers import process

Json = dict[str, Any]  # The content of tokenizer.json, or of its `model`.
Batches = Iterable[list[str]]

_BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]
_BYTE_SCORE = -1000.0  # Below that of any other cut: a byte piece is for fallback alone.

WHOLE_WORDS = "o200k_base"  # It keeps vowel signs and other marks in their word.
# Oniguruma tries nothing on a text that lacks a character which the expression needs.
_LONG_RUNS = f"{'a' * 40} {'1' * 40}{' ' * 40}{string.punctuation}\n{string.ascii_letters}"


@dataclass(frozen=True)
class Learned:
    """What the worker sends back from training a new vocabulary."""

    models: dict[int | None, Json]  # By the size asked for.
    sample: list[str]
    fineness: float


def learn(plan: Plan, reading: Reading, report: Report) -> Learned:
    """Train a model for each size of the plan. It runs in a worker."""
    message = "The training failed ({cause}). Try another size, recipe or corpus."
    with library_failure(InputError, message), runaway_refused():
        reading.report = report
        by_size = _LEARNERS[plan.steps.model](plan, reading)
        if plan.pattern:  # It has not seen these yet, and here it can still be stopped.
            fineness(plan, reading.sample)
        return Learned(by_size, reading.sample, fineness(plan, reading.opening()))


def full_pipeline(plan: Plan, model: Json) -> Engine:
    """Return the recipe's whole tokenizer around a trained model."""
    if inherited := plan.steps.inherited:
        ids = _pipeline(plan, model).token_to_id
        processor = inherited.post_processor and _renumbered(inherited.post_processor, ids)
        engine = _pipeline(plan, model, post_processor=processor)
        engine.add_tokens([AddedToken(**token) for token in inherited.added_tokens])
        engine.add_special_tokens(list(plan.special_tokens))
        return engine
    engine = _pipeline(plan, model)
    engine.add_special_tokens(plan.specials)
    if templates := _templates(plan):
        known = [
            (token, engine.token_to_id(token)) for token in plan.specials if token in templates[0].split()
        ]
        engine.post_processor = processors.TemplateProcessing(*templates, special_tokens=known)
    return engine


def training_pipeline(plan: Plan, untrained: models.Model) -> Engine:
    """Return the normalizer and the split that are used in training, around an untrained model."""
    steps, model = plan.steps, json.loads(untrained.__getstate__())
    if steps.training_split:
        return _pipeline(plan, model, pre_tokenizer=in_sequence(steps.pre_tokenizer, steps.training_split))
    return _pipeline(plan, model)


def trainer_input(plan: Plan, reading: Batches, specials: list[str]) -> Batches:
    """Return the batches as a trainer gets them: cut into Chinese words, if the plan says so."""
    if not plan.segment:
        return reading
    from tokviz.backends.segmented import chinese_words

    return ([word for text in batch for word in chinese_words(text, specials)] for batch in reading)


def _renumbered(processor: Step, id_of: Callable[[str], int | None]) -> Step:
    """Return another tokenizer's post-processor, with this vocabulary's ids."""
    new = processor | {
        role: [processor[role][0], id_of(processor[role][0])] for role in ("cls", "sep") if role in processor
    }
    if "processors" in processor:
        new["processors"] = [_renumbered(inner, id_of) for inner in processor["processors"]]
    if "special_tokens" in processor:
        new["special_tokens"] = {
            name: entry | {"ids": list(map(id_of, entry["tokens"]))}
            for name, entry in processor["special_tokens"].items()
        }
    return new


def _templates(plan: Plan) -> tuple[str, str] | None:
    """Return the post-processor's templates for one text and for a pair, if anything is added."""
    if plan.steps.templates or not (plan.bos or plan.eos):
        return plan.steps.templates
    before = [plan.steps.specials["bos_token"]] if plan.bos else []
    after = [plan.steps.specials["eos_token"]] if plan.eos else []
    single = " ".join([*before, "$A", *after])
    return single, " ".join([single, *(f"{part}:1" for part in [*before, "$B", *after])])


def _pipeline(plan: Plan, model: Json, **other_stages: Step | None) -> Engine:
    steps = plan.steps
    stages = {"normalizer": steps.normalizer, "pre_tokenizer": steps.pre_tokenizer, "decoder": steps.decoder}
    return Engine.from_str(json.dumps(stages | other_stages | {"model": model}))


def _trained(plan: Plan, reading: Batches, untrained: models.Model, trainer: trainers.Trainer) -> Json:
    engine = training_pipeline(plan, untrained)
    engine.train_from_iterator(trainer_input(plan, reading, plan.specials), trainer)
    return dict(json.loads(engine.model.__getstate__()))


def _bpe(plan: Plan, reading: Batches) -> dict[int | None, Json]:
    if plan.steps.byte_fallback:
        unknown = plan.steps.specials.get("unk_token")
        untrained = models.BPE(unk_token=unknown, fuse_unk=True, byte_fallback=True)
        reserved, alphabet = _BYTE_PIECES, _letters(training_pipeline(plan, untrained), reading)
        sizes = plan.sizes_with_room(256 + len(alphabet), "bytes and characters")
    else:
        untrained, reserved, alphabet = models.BPE(), [], pre_tokenizers.ByteLevel.alphabet()
        sizes = plan.sizes_with_room(256, "bytes")
    trainer = trainers.BpeTrainer(
        vocab_size=sizes[-1],
        min_frequency=plan.min_frequency or 0,
        special_tokens=[*plan.specials, *reserved],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    model = _trained(plan, reading, untrained, trainer)
    return {size: _cut(model, size, len({*plan.specials, *reserved, *alphabet})) for size in sizes}


def _wordpiece(plan: Plan, reading: Batches) -> dict[int | None, Json]:
    untrained = models.WordPiece(unk_token=plan.steps.specials["unk_token"])
    engine = training_pipeline(plan, untrained)
    letters = _letters(engine, reading)
    inner = [f"##{letter}" for letter in letters if len(words_of(engine, f"a{letter}")) == 1]
    sizes = plan.sizes_with_room(len(letters) + len(inner), "characters, with and without ##")
    trainer = trainers.WordPieceTrainer(
        vocab_size=sizes[-1],
        min_frequency=plan.min_frequency or 0,
        # Left to itself it numbers `##` letters in hash order, and ties between merges go by those numbers.
        special_tokens=[*plan.specials, *letters, *inner],
        show_progress=False,
    )
    model = _trained(plan, reading, untrained, trainer)
    return {size: _cut(model, size) for size in sizes}


def _unigram(plan: Plan, reading: Batches) -> dict[int | None, Json]:
    letters = _letters(training_pipeline(plan, models.Unigram()), reading)
    byte_pieces = _BYTE_PIECES if plan.steps.byte_fallback else []
    # With these known, a typed `<0x41>` always has a better cut than the byte piece of that name.
    spelling = set("".join(byte_pieces))
    of = "bytes and characters" if byte_pieces else "characters"
    sizes = plan.sizes_with_room(len(byte_pieces) + len(spelling.union(letters)), of)

    def of_size(size: int) -> Json:
        trainer = trainers.UnigramTrainer(
            vocab_size=size - len(byte_pieces),
            special_tokens=plan.specials,
            unk_token=plan.steps.specials["unk_token"],
            initial_alphabet=sorted(spelling),
            show_progress=False,
        )
        model = _trained(plan, reading, models.Unigram(), trainer)
        # The trainer knows nothing of byte fallback, and may learn a special token again as a plain piece.
        reserved = dict.fromkeys(plan.specials, 0.0) | dict.fromkeys(byte_pieces, _BYTE_SCORE)
        learned = [entry for entry in model["vocab"] if entry[0] not in reserved]
        return model | {"vocab": [*reserved.items(), *learned], "byte_fallback": bool(byte_pieces)}

    return {size: of_size(size) for size in sizes}


def _chars(plan: Plan, reading: Batches) -> dict[int | None, Json]:
    counts: Counter[str] = Counter()
    for batch in reading:
        counts.update("".join(batch))
    # most_common keeps ties in order of first appearance.
    characters = [each for each, count in counts.most_common() if count >= (plan.min_frequency or 0)]
    plan.sizes_with_room(len(characters), "characters")
    pieces = [*plan.steps.specials.values(), *characters, *plan.special_tokens]
    return {plan.vocab_size: _without_merges(pieces, unk_token=plan.steps.specials["unk_token"])}


def _bytes(plan: Plan, reading: Batches) -> dict[int | None, Json]:
    for _ in reading:  # A corpus is read only for its sample.
        pass
    return {plan.vocab_size: _without_merges([*plan.specials, *_BYTE_PIECES], byte_fallback=True)}


_LEARNERS: dict[Model, Callable[[Plan, Batches], dict[int | None, Json]]] = {
    "bpe": _bpe,
    "wordpiece": _wordpiece,
    "unigram": _unigram,
    "chars": _chars,
    "bytes": _bytes,
}


def _without_merges(pieces: list[str], **settings: Any) -> Json:
    vocab = {piece: token_id for token_id, piece in enumerate(pieces)}
    return {"type": "BPE", "vocab": vocab, "merges": [], **settings}


def _cut(model: Json, size: int, before_merges: int = 0) -> Json:
    """Return the model as its trainer would have left it at `size`: ids are in order of learning."""
    vocab = model["vocab"]
    cut: Json = model | {"vocab": {piece: token_id for piece, token_id in vocab.items() if token_id < size}}
    if "merges" in model:
        cut["merges"], reached = [], before_merges
        for left, right in model["merges"]:
            if reached >= size:
                break
            cut["merges"].append([left, right])
            reached = max(reached, vocab[left + right] + 1)  # Not every merge makes a new piece.
    return cut


def _letters(engine: Engine, reading: Batches) -> list[str]:
    """Return the corpus's characters as they reach the model."""
    seen: set[str] = set()
    for batch in reading:
        seen.update("".join(batch))
    return sorted({letter for character in seen for word in words_of(engine, character) for letter in word})


def try_pattern(pattern: str, texts: list[str]) -> None:
    """Refuse a split pattern that is invalid or too slow. It runs in a worker, as it may never finish."""
    with library_failure(InputError, f"The split pattern is not valid ({{cause}}). {pattern_remedy()}"):
        split = pre_tokenizers.Split(Regex(regex_of(pattern)), "isolated")
    with runaway_refused():
        for text in [*PROBES.values(), _LONG_RUNS, *texts]:
            split.pre_tokenize_str(text)


@contextmanager
def runaway_refused() -> Iterator[None]:
    """Turn Oniguruma's panic over too much backtracking into an error, without its backtrace."""
    errors = os.dup(2)
    try:
        if process.is_worker():
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), 2)
        yield
    except BaseException as failure:
        if "retry-limit" not in str(failure):
            raise
        raise InputError(
            "The split pattern is too much work on some texts. Avoid a repeat inside a repeat."
        ) from None
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def words_of(engine: Engine, text: str) -> list[str]:
    """Return the words that the engine's model is given for a text."""
    text = engine.normalizer.normalize_str(text) if engine.normalizer else text
    return (
        [word for word, _ in engine.pre_tokenizer.pre_tokenize_str(text)] if engine.pre_tokenizer else [text]
    )


def fineness(plan: Plan, texts: list[str]) -> float:
    """Return how many parts the plan's split makes of the texts, for each that `WHOLE_WORDS` makes.

    It is 1 unless the plan is for a byte-level BPE whose split was chosen or inherited.
    """
    if plan.steps.model != "bpe" or plan.steps.byte_fallback or not (plan.pattern or plan.steps.inherited):
        return 1
    engine = training_pipeline(plan, models.BPE())
    whole = pre_tokenizers.Split(Regex(regex_of(WHOLE_WORDS)), "isolated")
    parts = sum(len(words_of(engine, text)) for text in texts)
    return parts / max(sum(len(whole.pre_tokenize_str(text)) for text in texts), 1)
