"""See exactly what a language model sees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Each name is imported on first use, so that `import tokviz` loads no heavy library.
_HOMES = {
    "InputError": "runtime.errors",
    "LoadError": "runtime.errors",
    "TokvizError": "runtime.errors",
    "Unsupported": "runtime.errors",
    "Tokenizer": "core.tokenizer",
    "Tokens": "core.tokens",
    "Token": "core.tokens",
    "Pair": "core.tokens",
    "Details": "core.details",
    "Loss": "core.losses",
    "Finding": "core.findings",
    "Failed": "features.compare.each_tokenizer",
    "Against": "features.show.against",
    "Chat": "features.chat.chat",
    "RoundTrips": "features.check.check",
    "Comparison": "features.compare.compare",
    "Counts": "features.count.count",
    "Dataset": "features.dataset.summary",
    "Decoded": "features.decode.decode",
    "Difference": "features.diff.diff",
    "Explanation": "features.explain.explain",
    "Info": "features.info.info",
    "Costs": "features.languages.languages",
    "VocabPage": "features.vocab.vocab",
    "Training": "features.train.result",
    "load": "loading.load",
    "against": "features.show.against",
    "chat": "features.chat.chat",
    "check": "features.check.check",
    "compare": "features.compare.compare",
    "count": "features.count.count",
    "dataset": "features.dataset.dataset",
    "decode": "features.decode.decode",
    "diff": "features.diff.diff",
    "explain": "features.explain.explain",
    "info": "features.info.info",
    "languages": "features.languages.languages",
    "vocab": "features.vocab.vocab",
    "train": "features.train.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from tokviz.core.details import Details as Details
    from tokviz.core.findings import Finding as Finding
    from tokviz.core.losses import Loss as Loss
    from tokviz.core.tokenizer import Tokenizer as Tokenizer
    from tokviz.core.tokens import Pair as Pair
    from tokviz.core.tokens import Token as Token
    from tokviz.core.tokens import Tokens as Tokens
    from tokviz.features.chat.chat import Chat as Chat
    from tokviz.features.chat.chat import chat as chat
    from tokviz.features.check.check import RoundTrips as RoundTrips
    from tokviz.features.check.check import check as check
    from tokviz.features.compare.compare import Comparison as Comparison
    from tokviz.features.compare.compare import compare as compare
    from tokviz.features.compare.each_tokenizer import Failed as Failed
    from tokviz.features.count.count import Counts as Counts
    from tokviz.features.count.count import count as count
    from tokviz.features.dataset.dataset import dataset as dataset
    from tokviz.features.dataset.summary import Dataset as Dataset
    from tokviz.features.decode.decode import Decoded as Decoded
    from tokviz.features.decode.decode import decode as decode
    from tokviz.features.diff.diff import Difference as Difference
    from tokviz.features.diff.diff import diff as diff
    from tokviz.features.explain.explain import Explanation as Explanation
    from tokviz.features.explain.explain import explain as explain
    from tokviz.features.info.info import Info as Info
    from tokviz.features.info.info import info as info
    from tokviz.features.languages.languages import Costs as Costs
    from tokviz.features.languages.languages import languages as languages
    from tokviz.features.show.against import Against as Against
    from tokviz.features.show.against import against as against
    from tokviz.features.train.result import Training as Training
    from tokviz.features.train.train import train as train
    from tokviz.features.vocab.vocab import VocabPage as VocabPage
    from tokviz.features.vocab.vocab import vocab as vocab
    from tokviz.loading.load import load as load
    from tokviz.runtime.errors import InputError as InputError
    from tokviz.runtime.errors import LoadError as LoadError
    from tokviz.runtime.errors import TokvizError as TokvizError
    from tokviz.runtime.errors import Unsupported as Unsupported


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokviz' has no attribute {name!r}")
    return getattr(import_module(f"tokviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
