"""Copy the tokenizer objects of other libraries into backends. The originals are never changed."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from tokviz.core.backend import Backend, Profile
from tokviz.runtime.errors import LoadError

TokenizerObject = Any  # Naming the classes would take importing their libraries.
IN_MEMORY = " (in memory)"


class Snapshot(NamedTuple):
    """An object's present state, and a function that builds a backend from it."""

    content: bytes  # All that the backend is made from, so that any change to the object shows here.
    backend: Callable[[], Backend]


def name_of(original: TokenizerObject) -> str:
    """Return the object's name, as in `gpt2 (in memory)`: it may differ from the files of that name."""
    classes = classes_of(original)
    if "transformers.ProcessorMixin" in classes:
        name = getattr(getattr(original, "tokenizer", None), "name_or_path", None)
    elif "transformers.PreTrainedTokenizerBase" in classes:
        name = original.name_or_path
    else:
        name = original.name if "tiktoken.Encoding" in classes else None
    return str(name or type(original).__name__).rstrip("/") + IN_MEMORY


def snapshot_of(original: TokenizerObject) -> Snapshot:
    """Return a snapshot of a transformers, tokenizers, tiktoken or SentencePiece object."""
    classes = classes_of(original)
    if "transformers.ProcessorMixin" in classes and hasattr(original, "tokenizer"):
        tokenizer, template = original.tokenizer, original.chat_template
    else:
        tokenizer, template = original, None
    if classes_of(tokenizer) & {"transformers.TokenizersBackend", "transformers.PythonBackend"}:
        return _transformers(tokenizer, template)
    if classes & {"tokenizers.Tokenizer", "tokenizers.BaseTokenizer"}:
        return _tokenizers(getattr(original, "_tokenizer", original))
    if "tiktoken.Encoding" in classes:
        return _tiktoken(original)
    if "sentencepiece.SentencePieceProcessor" in classes:
        return _sentencepiece(original)
    kind = f"the class {original.__name__} itself" if isinstance(original, type) else type(tokenizer).__name__
    raise LoadError(
        f"tokviz cannot read {kind} as a tokenizer. Give a name or a path, a transformers tokenizer or "
        "processor, a tokenizers.Tokenizer, a tiktoken.Encoding or a SentencePieceProcessor."
    )


def classes_of(original: object) -> set[str]:
    """Return the names of the object's class and its bases, as `library.Class`."""
    return {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in type(original).__mro__}


def _transformers(tokenizer: Any, processor_template: Any) -> Snapshot:
    import cloudpickle

    from tokviz.backends.transformers.auto_tokenizer import profile_with_templates, python_copy

    profile = profile_with_templates(tokenizer, processor_template)
    if tokenizer.is_fast:
        return _tokenizers(tokenizer.backend_tokenizer, profile, tokenizer.split_special_tokens)
    pickled = cloudpickle.dumps(tokenizer)  # A worker cannot import a class from a script or a notebook.
    return Snapshot(pickled + ascii(profile).encode(), partial(python_copy, tokenizer, pickled, profile))


def _tokenizers(engine: Any, profile: Profile | None = None, split_special_tokens: bool = False) -> Snapshot:
    from tokviz.backends.tokenizer_json.backend import Engine, JsonBackend

    saved = engine.to_str().encode()
    # transformers sets the engine's switch anew at each call, so there it tells only of the last one.
    literal = split_special_tokens if profile else engine.encode_special_tokens

    def backend() -> Backend:
        copy = Engine.from_buffer(saved)
        for token_id, token in engine.get_added_tokens_decoder().items():
            if (moved := copy.token_to_id(token.content)) != token_id:
                raise LoadError(
                    f"The added token {token.content!r} has the id {token_id}, but {moved} once the "
                    "tokenizer is saved and loaded. Add tokens after the model is trained, not before."
                )
        return JsonBackend(copy, profile, "transformers" if profile else "tokenizers", literal)

    return Snapshot(saved + ascii((profile, literal)).encode(), backend)


def _tiktoken(encoding: Any) -> Snapshot:
    from tokviz.backends.tiktoken.backend import RankBackend
    from tokviz.backends.tiktoken.rank_files import openai_rules

    # Private by name, but tiktoken's README extends an encoding through these three.
    ranks, pattern, specials = encoding._mergeable_ranks, encoding._pat_str, encoding._special_tokens
    rules = openai_rules(encoding.name, pattern, dict(specials))
    return Snapshot(pickle.dumps((ranks, rules)), lambda: RankBackend(dict(ranks), rules))


def _sentencepiece(processor: Any) -> Snapshot:
    from tokviz.backends.sentencepiece import SentencePieceBackend

    if not (model := processor.serialized_model_proto()):
        raise LoadError("This SentencePieceProcessor has no model. Give it a model_file first.")
    if processor._reverse:
        raise LoadError("This SentencePieceProcessor reverses its ids. Make one without reverse=True.")
    before = [processor.bos_id()] if processor._add_bos else []
    after = [processor.eos_id()] if processor._add_eos else []
    layout = (*before, "A", *after)  # "A" stands for the text's own tokens.
    if -1 in layout:
        raise LoadError(
            "This SentencePieceProcessor adds a BOS or EOS that its model lacks. Leave that option out."
        )

    def backend() -> Backend:
        copy = SentencePieceBackend(model, name_of(processor))
        copy.layout = layout
        return copy

    return Snapshot(model + ascii(layout).encode(), backend)
