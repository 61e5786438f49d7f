"""Train a tokenizer on a corpus, measure it, and write its folder."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tokviz.backends.segmented import SegmentedBackend
from tokviz.backends.tokenizer_json import JsonBackend
from tokviz.core.errors import InputError
from tokviz.core.progress import Report, silent
from tokviz.core.settings import size_in_words
from tokviz.core.text_files import DEFAULT_ENCODING, files_in
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.workers import Stopped, Worker
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.training import destination, scores
from tokviz.training.corpus import FEWEST_LINES_TO_HOLD_OUT, Corpus, Reading, survey
from tokviz.training.folder import folder_files
from tokviz.training.learning import Learned, Saved, finished, learn
from tokviz.training.plan import Plan, plan_of
from tokviz.training.recipes import DEFAULT_HOLDOUT, DEFAULT_RECIPE
from tokviz.training.result import Sample, SweepPoint, Training

_EXAMPLE_CHARACTERS = 600


def train(
    corpus: str | Path | Sequence[str | Path] = (),
    recipe: str = DEFAULT_RECIPE,
    *,
    vocab_size: int | None = None,
    min_frequency: int | None = None,
    special_tokens: Sequence[str] = (),
    bos: bool = False,
    eos: bool = False,
    segment: str | None = None,
    holdout: float = DEFAULT_HOLDOUT,
    sweep: Sequence[int] = (),
    field: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    out: str | Path | None = None,
    name: str | None = None,
    force: bool = False,
    tokenizers: Sequence[Source] = (),
    access: Access | None = None,
    report: Report = silent,
) -> Training:
    """Train on files or folders of text, and write a folder that tokviz and transformers both load.

    `vocab_size` is 16,384 unless given, or the largest size of `sweep`. The folder is `out`, or `name`
    under `models/`. `tokenizers` are measured on the same text, for comparison.
    """
    access = access or Access.local()
    plan = plan_of(recipe, vocab_size, min_frequency, special_tokens, bos, eos, segment, holdout, sweep)
    paths = list(map(Path, [corpus] if isinstance(corpus, str | os.PathLike) else corpus))
    if not paths and plan.steps.model != "bytes":
        raise InputError(f"The recipe {recipe} needs a corpus. Give it text files, or a folder of them.")
    text = Corpus(tuple(files_in(paths)), field, encoding)
    folder, source = _place(out, name, destination.default_name(paths, recipe), access)
    destination.check_writable(folder, force, text.files)
    size = survey(text, report)
    others = [
        load_with(each, access) for each in ([tokenizers] if isinstance(tokenizers, Source) else tokenizers)
    ]

    reading = Reading(text, size, plan.holdout)
    learned = _learned(plan, reading, report)
    sample, model = learned.sample, learned.models[plan.vocab_size]
    report("Measuring", 0, None)
    new = _tokenizer(source, plan, model)
    measured = Sample(
        reading.held_out, len(sample), sum(len(line.encode()) for line in sample), _example(sample)
    )
    training = Training(
        path=folder,
        source=source,
        vocab_size=len(new.vocab),
        options=plan,
        corpus=size,
        sample=measured,
        scores=[scores.score(each, sample) for each in [new, *others] if sample],
        longest_tokens=scores.longest_tokens(new.vocab),
        sweep=[_sweep_point(plan, asked, learned) for asked in plan.sweep],
        notes=_notes(plan, text, measured, len(new.vocab)),
    )
    report("Saving", 0, None)
    destination.check_writable(folder, force, text.files)  # Hours may have passed.
    destination.write_folder(folder, folder_files(finished(plan, model), training, text))
    return training


def _place(out: str | Path | None, name: str | None, default: str, access: Access) -> tuple[Path, str]:
    """The folder, and the source that loads it."""
    if out is not None and name is not None:
        raise InputError("There is both a name and an output folder. Give one of them.")
    if out is not None:
        return Path(out).expanduser(), str(Path(out).expanduser())
    name = default if name is None else name
    folder = destination.named_folder(access.settings.models, name)
    hidden = not access.settings.public and Path(name).exists()  # As a source, a path comes before a name.
    return folder, str(folder) if hidden else name


def _learned(plan: Plan, reading: Reading, report: Report) -> Learned:
    """A trainer cannot be interrupted and keeps its memory, so it gets a process to itself."""
    try:
        with closing(Worker()) as worker:
            for news in worker.stream(learn, plan, reading):
                if isinstance(news, Learned):
                    learned = news
                elif news < 1:
                    report("Reading the corpus", news, 1)
                else:
                    report("Learning the vocabulary", 0, None)
    except Stopped as error:
        raise InputError(f"The training did not finish. {error} Try a smaller corpus.") from None
    return learned


def _tokenizer(source: str, plan: Plan, model: Saved) -> Tokenizer:
    backend = JsonBackend(finished(plan, model))
    return Tokenizer(source, SegmentedBackend(backend) if plan.segment else backend)


def _sweep_point(plan: Plan, size: int, learned: Learned) -> SweepPoint:
    model = learned.models[size]
    tokenizer = _tokenizer(f"The tokenizer of size {size:,}", plan, model)
    return SweepPoint(size, len(model["vocab"]), scores.bytes_per_token(tokenizer, learned.sample))


def _example(sample: list[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in sample[:5])[:_EXAMPLE_CHARACTERS]


def _notes(plan: Plan, corpus: Corpus, sample: Sample, reached: int) -> list[str]:
    notes = [_sample_note(plan, sample)] if sample.lines else []
    if plan.vocab_size and reached < plan.vocab_size:
        remedy = "More text, or a lower minimum frequency," if (plan.min_frequency or 0) > 1 else "More text"
        notes.append(
            f"The corpus could not fill the size asked for: {reached:,} of {plan.vocab_size:,} tokens. "
            f"{remedy} would give more."
            if plan.steps.learns_pieces
            else f"The alphabet could not fill the size asked for: {reached:,} of {plan.vocab_size:,} tokens."
        )
    if corpus.field is None and any(".jsonl" in map(str.lower, file.suffixes) for file in corpus.files):
        notes.append("JSONL was read as plain text, braces and all. Name a field to train on that alone.")
    return notes


def _sample_note(plan: Plan, sample: Sample) -> str:
    amount = f"{sample.lines:,} {'line' if sample.lines == 1 else 'lines'} ({size_in_words(sample.bytes)})"
    if sample.held_out:
        return f"Held out from training, and measured on: {amount}."
    if not plan.steps.learns_pieces:
        return f"Nothing is held out for {plan.recipe}. Measured on {amount} of the corpus."
    why = (
        f"the corpus has fewer than {FEWEST_LINES_TO_HOLD_OUT} lines" if plan.holdout else "the holdout is 0"
    )
    return f"Nothing was held out, as {why}. Measured on {amount} of the training text, which flatters it."
