"""Train a tokenizer on a corpus, measure it, and write its folder."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tokviz.backends.split_patterns import BY_NAME
from tokviz.corpus.inputs import corpus_of, inputs_of
from tokviz.features.train import destination
from tokviz.features.train.corpus import Reading, survey
from tokviz.features.train.learning import finished, learn
from tokviz.features.train.plan import Plan, plan_of
from tokviz.features.train.recipes import DEFAULT_HOLDOUT, DEFAULT_RECIPE
from tokviz.features.train.result import Training
from tokviz.features.train.splits import try_pattern
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.wording import Report, option, silent
from tokviz.runtime.workers import budgets, pool

if TYPE_CHECKING:
    from tokviz.core.tokenizer import Tokenizer
    from tokviz.features.compare.each_tokenizer import Sources
    from tokviz.features.train.base import Base
    from tokviz.loading.load import Source


class _Default(str):
    """A default value that can be told from the same string given by the caller."""


_NO_RECIPE_GIVEN = _Default(DEFAULT_RECIPE)


def train(
    corpus: str | Path | Iterable[Any] = (),
    recipe: str = _NO_RECIPE_GIVEN,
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
    out: str | Path | None = None,
    name: str | None = None,
    force: bool = False,
    tokenizers: "Sources" = (),
    access: Access | None = None,
    report: Report = silent,
) -> Training:
    """Train on files, folders or rows of text, and write a folder that tokviz and transformers both load.

    `vocab_size` is 16,384 unless given, or the largest size of `sweep`. `pattern` is the split of
    `byte-bpe`, by default `o200k_base`. In place of a recipe, `like` names a tokenizer whose pipeline gets
    a new vocabulary, and `extend` a BPE that gets `add` more tokens. The folder is `out`, or `name` under
    `models/`. `tokenizers` are measured on the same text, for comparison.
    """
    _check_one_way(recipe=None if recipe is _NO_RECIPE_GIVEN else recipe, like=like, extend=extend)
    access = access or Access.local()
    if pattern is not None and not isinstance(pattern, str):
        raise InputError(
            f"The split pattern is a {type(pattern).__name__}. Give a name or an expression as text."
        )
    access = replace(access, pattern=access.pattern or pattern)
    base = None if like is None and extend is None else _base(like, extend, access)
    if pattern and tokenizers and (base or recipe != DEFAULT_RECIPE):
        tokenizers = _loaded(tokenizers, access)
        if any(each.profile.type == "Rank file" for each in tokenizers):
            pattern = None  # It was given to load that file with.
    plan = plan_of(
        str(recipe),
        vocab_size,
        min_frequency,
        special_tokens,
        bos,
        eos,
        segment,
        holdout,
        sweep,
        pattern,
        base,
        add,
    )
    given = inputs_of(corpus)
    if not any(given) and plan.steps.model != "bytes":
        what = "This training" if base else f"The recipe {recipe}"
        raise InputError(f"{what} needs a corpus. Give it text files, or a folder of them.")
    with corpus_of(given, field, encoding) as text:
        default = destination.default_name(given.paths, plan.recipe, base.name if base else None)
        folder, source = destination.place(out, name, default, access)
        if base:
            destination.check_spares(folder, base.tokenizer.source, access)
        destination.check_writable(folder, force, text.files)
        reading = Reading(text, survey(text, report), plan.holdout, may_cut=bool(plan.extend))
        if pattern is not None and pattern not in BY_NAME:
            pool.run(budgets.regex_search(access.settings), try_pattern, pattern, reading.opening())
        run = _Run(plan, reading, folder, source, _loaded(tokenizers, access) if tokenizers else [])
        # A trainer cannot be interrupted, and its process never gives the memory back.
        failure = "The training did not finish. {cause} Try a smaller corpus."
        budget = replace(
            budgets.job(access.settings), memory=None, wait_seconds=None, idle_seconds=0, failure=failure
        )
        training, files = (
            _extended(base, run, budget, report) if base and plan.extend else _new(run, budget, report)
        )
    report("Saving", 0, None)
    return destination.save(training, files, force, text.files)


class _Run(NamedTuple):
    plan: Plan
    reading: Reading
    folder: Path
    source: str
    others: "list[Tokenizer]"


def _new(run: _Run, budget: budgets.Budget, report: Report) -> tuple[Training, dict[str, str]]:
    plan, reading = run.plan, run.reading
    learned = pool.run(budget, learn, plan, reading, report=report)
    report("Measuring", 0, None)
    # Imported only now, so that NumPy and the backends add nothing to the trainer's peak of memory.
    from tokviz.features.train.folder import folder_files
    from tokviz.features.train.measuring import measured

    training = measured(run.folder, run.source, plan, reading, learned, run.others)
    return training, folder_files(finished(plan, learned.models[plan.vocab_size]), training, reading.corpus)


def _extended(
    base: "Base", run: _Run, budget: budgets.Budget, report: Report
) -> tuple[Training, dict[str, str]]:
    from tokviz.features.train.extension.learning import learn_more
    from tokviz.features.train.extension.measuring import measured_extension
    from tokviz.features.train.folder import folder_files, new_tokens_file

    plan, reading = run.plan, run.reading
    continued = pool.run(budget, learn_more, base, plan, reading, report=report)
    report("Measuring", 0, None)
    training, engine = measured_extension(run.folder, run.source, base, plan, reading, continued, run.others)
    listed = new_tokens_file(continued.tokens[: plan.add], base.backend.parts)
    return training, folder_files(engine, training, reading.corpus) | listed


def _check_one_way(**ways: object) -> None:
    given = [option(name) for name, value in ways.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"There is both {given[0]} and {given[1]}. Give one of them.")


def _base(like: "Source | None", extend: "Source | None", access: Access) -> "Base":
    from tokviz.features.train.base import Base
    from tokviz.loading.load import load_with
    from tokviz.loading.uploads import label

    tokenizer = load_with(extend if like is None else like, access)
    return Base(tokenizer, label(tokenizer.source, access), "extend" if like is None else "like")


def _loaded(sources: "Sources", access: Access) -> "list[Tokenizer]":
    from tokviz.features.compare.each_tokenizer import load_all

    return load_all(sources, access)
