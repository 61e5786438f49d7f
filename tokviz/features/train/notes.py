"""What a training's report says in words."""

from collections.abc import Sequence

from tokviz.corpus.texts import Corpus
from tokviz.features.train.corpus import FEWEST_LINES_TO_HOLD_OUT
from tokviz.features.train.extension.tokens import NewToken
from tokviz.features.train.learning import TOO_FINE, Learned
from tokviz.features.train.plan import Plan
from tokviz.features.train.recipes import DEFAULT_RECIPE, SEGMENTED_IDS
from tokviz.features.train.result import Sample
from tokviz.features.train.splits import WHOLE_WORDS
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.wording import option


def of_new_vocabulary(
    plan: Plan, corpus: Corpus, sample: Sample, reached: int, learned: Learned
) -> list[str]:
    notes = []
    if plan.vocab_size and reached < plan.vocab_size:
        notes.append(_shortfall(plan, plan.vocab_size, reached, learned.size_with_whole_words))
    if plan.sweep and plan.sweep[0] not in learned.models:
        least = min(size for size in learned.models if size)
        notes.append(f"The curve starts at {least:,}, which the alphabet and the special tokens take.")
    if (inherited := plan.steps.inherited) and inherited.left_out:
        notes.append(
            f"Left out: {inherited.left_out:,} added tokens of {plan.like} that are not special and that no "
            "template names."
        )
    return _among_the_usual(notes, plan, corpus, sample)


def of_extension(
    plan: Plan, corpus: Corpus, sample: Sample, tokens: Sequence[NewToken], fineness: float
) -> list[str]:
    notes = []
    if characters := sum(not token.merge for token in tokens):
        notes.append(
            f"New tokens for characters that were spelled in bytes: {characters:,}. They come first."
        )
    if plan.add and len(tokens) < plan.add:
        notes.append(
            f"Only {len(tokens):,} of {plan.add:,} tokens could be added: nothing is left to merge inside "
            f"the parts that the corpus is split into. {_more_text(plan)}"
        )
    if fineness > TOO_FINE:
        notes.append(
            f"The split of {plan.extend} cuts this text into {fineness:.1f} times as many parts as "
            f"{WHOLE_WORDS} does. An extension has to keep it, and no token reaches across a cut, which "
            "limits what new tokens can save."
        )
    notes.append("The English and Python samples are small: other such text may change more.")
    return _among_the_usual(notes, plan, corpus, sample)


def _among_the_usual(notes: list[str], plan: Plan, corpus: Corpus, sample: Sample) -> list[str]:
    notes = [_sample_note(plan, sample), *notes] if sample.lines else notes
    if plan.segment:
        notes.append(SEGMENTED_IDS)
    if corpus.field is not None and not corpus.files:
        notes.append(f"There is no corpus to read the field {corpus.field!r} from.")
    return notes + corpus.notes


def _shortfall(plan: Plan, asked: int, reached: int, with_whole_words: int | None) -> str:
    filled = f"{reached:,} of {asked:,} tokens"
    if not plan.steps.learns_pieces:
        return f"The alphabet could not fill the size asked for: {filled}."
    if with_whole_words is None:
        return f"The corpus could not fill the size asked for: {filled}. {_more_text(plan)}"
    other = f"the recipe {DEFAULT_RECIPE}" if plan.like else option("pattern", WHOLE_WORDS)
    if with_whole_words >= asked:
        return (
            f"The split, not the corpus, stopped the training at {filled}: it cuts inside words, and no "
            f"token reaches across a cut. With {other}, this corpus fills the size."
        )
    return (
        f"The split stopped the training at {filled}: it cuts inside words, and no token reaches across a "
        f"cut. With {other}, this corpus gives {with_whole_words:,}."
    )


def _more_text(plan: Plan) -> str:
    remedy = "More text, or a lower minimum frequency," if (plan.min_frequency or 0) > 1 else "More text"
    return f"{remedy} would give more."


def _sample_note(plan: Plan, sample: Sample) -> str:
    unit = "passage" if sample.in_passages else "line"
    amount = f"{sample.lines:,} {unit}{'s' * (sample.lines != 1)} ({size_in_words(sample.bytes)})"
    if sample.held_out:
        return f"Held out from training, and measured on: {amount}."
    if not plan.steps.learns_pieces:
        return f"Nothing is held out for {plan.recipe}. Measured on {amount} of the corpus."
    why = (
        f"the corpus has fewer than {FEWEST_LINES_TO_HOLD_OUT} lines" if plan.holdout else "the holdout is 0"
    )
    return f"Nothing was held out, as {why}. Measured on {amount} of the training text, which flatters it."
