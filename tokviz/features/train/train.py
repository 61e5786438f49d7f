"""Train a tokenizer on a corpus, measure it, and write its folder."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokviz.backends.split_patterns import BY_NAME
from tokviz.corpus.inputs import inputs_of
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import corpus_of
from tokviz.features.train.corpus import Reading, survey
from tokviz.features.train.folder import (
    Files,
    choose_folder,
    default_name,
    folder_files,
    new_tokens_file,
    save,
)
from tokviz.features.train.learning import full_pipeline, learn, try_pattern
from tokviz.features.train.plan import TrainOptions, plan_of
from tokviz.features.train.recipes import DEFAULT_HOLDOUT, DEFAULT_RECIPE
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.wording import Report, option, silent
from tokviz.runtime.workers import budgets, pool

# These bring NumPy, so they are imported as late as possible: it would add to the trainer's peak of memory.
if TYPE_CHECKING:
    from tokviz.core.tokenizer import Tokenizer
    from tokviz.features.compare.each_tokenizer import Sources
    from tokviz.features.train.base import Base
    from tokviz.features.train.result import Training
    from tokviz.loading.load import Source


def train(
    corpus: str | Path | Iterable[Any] = (),
    recipe: str | None = None,
    *,
    pattern: str | None = None,
    like: "Source | None" = None,
    extend: "Source | None" = None,
    add: int | None = None,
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
    plain: bool = False,
    out: str | Path | None = None,
    name: str | None = None,
    force: bool = False,
    tokenizers: "Sources" = (),
    access: Access | None = None,
    report: Report = silent,
) -> "Training":
    """Train on files, folders or rows of text, and write a folder that tokviz and transformers both load.

    `recipe` is `byte-bpe` unless given, and `pattern` is its split, by default `o200k_base`.
    `vocab_size` is 16,384 unless given, or the largest size of `sweep`.
    In place of a recipe, `like` names a tokenizer whose pipeline gets a new vocabulary, and `extend` a BPE
    that gets `add` more tokens. The folder is `out`, or `name` under `models/`. `tokenizers` are measured
    on the same text, for comparison. With `plain`, every file is plain text, even a `package.json`.
    """
    options = TrainOptions(
        recipe=recipe,
        pattern=pattern,
        like=like,
        extend=extend,
        add=add,
        vocab_size=vocab_size,
        min_frequency=min_frequency,
        special_tokens=special_tokens,
        bos=bos,
        eos=eos,
        segment=segment,
        holdout=holdout,
        sweep=sweep,
        field=field,
        encoding=encoding,
        plain=plain,
        out=out,
        name=name,
        force=force,
        tokenizers=tokenizers,
    )
    return train_with(corpus, options, access or Access.local(), report)


def train_with(
    corpus: str | Path | Iterable[Any],
    options: TrainOptions,
    access: Access,
    report: Report = silent,
    *,
    run: Callable[..., Any] | None = None,
    before_saving: Callable[[str, Files], None] = lambda name, files: None,
) -> "Training":
    """Do what `train` does, with its options as one object.

    A server passes `run`, to call all but the saving in a worker, where killing it can harm no folder.
    `before_saving` gets the folder's name and files, and may raise to leave everything as it is.
    """
    if run:
        training, files, corpus_files = run(_make, corpus, options, access)
    else:
        training, files, corpus_files = _make(corpus, options, access, report)
    report("Saving", 0, None)
    return save(training, files, corpus_files, options, access, before_saving)


def _make(
    corpus: str | Path | Iterable[Any], options: TrainOptions, access: Access, report: Report
) -> tuple["Training", Files, Sequence[Path]]:
    """Check, train and measure, and write nothing. Return the result, its files and the corpus's."""
    ways = [option(way) for way in ("recipe", "like", "extend") if getattr(options, way) is not None]
    if len(ways) > 1:
        raise InputError(f"There is both {ways[0]} and {ways[1]}. Give one of them.")
    if not isinstance(options.pattern, str | None):
        kind = type(options.pattern).__name__
        raise InputError(f"The split pattern is a {kind}. Give a name or an expression as text.")
    access = replace(access, pattern=access.pattern or options.pattern)
    base = _base(options, access)
    if options.pattern and options.tokenizers and (base or options.recipe not in (None, DEFAULT_RECIPE)):
        loaded = _loaded(options.tokenizers, access)
        # The same option gives the split of a rank file to compare with.
        is_for_loading = any(each.profile.type == "Rank file" for each in loaded)
        options = replace(options, tokenizers=loaded, pattern=None if is_for_loading else options.pattern)
    plan, inputs = plan_of(options, base), inputs_of(corpus)
    if not any(inputs) and plan.steps.model != "bytes":
        what = "This training" if base else f"The recipe {plan.recipe}"
        raise InputError(f"{what} needs a corpus. Give it text files, or a folder of them.")

    read_options = ReadOptions(field=options.field, encoding=options.encoding, plain=options.plain)
    with corpus_of(inputs, read_options) as text:
        default = default_name(inputs.paths, plan.recipe, base.name if base else None)
        folder, source = choose_folder(
            options, default, text.files, base.tokenizer.source if base else None, access
        )
        reading = Reading(text, survey(text, report), plan.holdout, may_cut=bool(plan.extend))
        if plan.pattern is not None and plan.pattern not in BY_NAME:
            pool.run(budgets.regex_search(access.settings), try_pattern, plan.pattern, reading.opening())
        others = _loaded(options.tokenizers, access) if options.tokenizers else []
        # A trainer cannot be interrupted, and its process never gives the memory back.
        failure = "The training did not finish. {cause} Try a smaller corpus."
        budget = replace(
            budgets.job(access.settings), memory=None, wait_seconds=None, idle_seconds=0, failure=failure
        )
        if base and plan.extend:
            from tokviz.features.train.extension import extended, learn_more
            from tokviz.features.train.result import Setup, measure_extension

            continued = pool.run(budget, learn_more, base, plan, reading, report=report)
            report("Measuring", 0, None)
            tokens = continued.tokens[: plan.add]
            engine = extended(base.backend.engine, tokens)
            setup = Setup(plan, reading, folder, source, others)
            training = measure_extension(setup, base, continued, engine)
            training = replace(training, notes=[*_auto_tokenizer_notes(base, access), *training.notes])
            return training, folder_files(engine, training, text) | new_tokens_file(tokens), text.files

        learned = pool.run(budget, learn, plan, reading, report=report)
        report("Measuring", 0, None)
        from tokviz.features.train.result import Setup, measure_vocabulary

        training = measure_vocabulary(Setup(plan, reading, folder, source, others), learned)
        engine = full_pipeline(plan, learned.models[plan.vocab_size])
        return training, folder_files(engine, training, text), text.files


def _base(options: TrainOptions, access: Access) -> "Base | None":
    """Load the tokenizer that `like` or `extend` names, if either does."""
    source = options.extend if options.like is None else options.like
    if source is None:
        return None
    from tokviz.features.train.base import Base
    from tokviz.loading.load import load_with
    from tokviz.loading.uploads import label

    tokenizer = load_with(source, access)
    return Base(tokenizer, label(tokenizer.source, access), "extend" if options.like is None else "like")


def _auto_tokenizer_notes(base: "Base", access: Access) -> list[str]:
    """Return a note if `AutoTokenizer` rebuilds the base's pipeline, as it will not the extension's."""
    from tokviz.core.findings import Finding
    from tokviz.features.info.info import AUTO_TOKENIZER, check_auto_tokenizer

    if base.tokenizer.backend.auto_tokenizer_omits:  # It omits the same step of the extension.
        return []
    outcome = check_auto_tokenizer(base.tokenizer, access)
    if not any(isinstance(each, Finding) and each.kind == AUTO_TOKENIZER for each in outcome):
        return []
    return [
        f"For some texts, AutoTokenizer gives {base.name} other ids than its tokenizer.json does. The "
        f"extension keeps the file's. To keep AutoTokenizer's, extend {TRANSFORMERS}{base.name}."
    ]


def _loaded(sources: "Sources", access: Access) -> "list[Tokenizer]":
    from tokviz.features.compare.each_tokenizer import load_all

    return load_all(sources, access)
