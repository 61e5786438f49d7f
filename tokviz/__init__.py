"""See exactly what a language model sees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import tokviz` loads no heavy library.
_HOMES = {
    "InputError": "core.errors",
    "LoadError": "core.errors",
    "TokvizError": "core.errors",
    "Unsupported": "core.errors",
    "Tokenizer": "core.tokenizer",
    "Tokens": "core.tokens",
    "load": "loading.load",
    "chat": "analysis.chat",
    "check": "analysis.check",
    "compare": "analysis.compare",
    "dataset": "analysis.dataset",
    "decode": "analysis.decode",
    "diff": "analysis.diff",
    "explain": "analysis.explain",
    "languages": "analysis.languages",
    "vocab": "analysis.vocab",
    "train": "training.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from tokviz.analysis.chat import chat as chat
    from tokviz.analysis.check import check as check
    from tokviz.analysis.compare import compare as compare
    from tokviz.analysis.dataset import dataset as dataset
    from tokviz.analysis.decode import decode as decode
    from tokviz.analysis.diff import diff as diff
    from tokviz.analysis.explain import explain as explain
    from tokviz.analysis.languages import languages as languages
    from tokviz.analysis.vocab import vocab as vocab
    from tokviz.core.errors import InputError as InputError
    from tokviz.core.errors import LoadError as LoadError
    from tokviz.core.errors import TokvizError as TokvizError
    from tokviz.core.errors import Unsupported as Unsupported
    from tokviz.core.tokenizer import Tokenizer as Tokenizer
    from tokviz.core.tokens import Tokens as Tokens
    from tokviz.loading.load import load as load
    from tokviz.training.train import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokviz' has no attribute {name!r}")
    return getattr(import_module(f"tokviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
