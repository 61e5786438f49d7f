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
    "Pair": "core.pair",
    "Details": "core.details",
    "Loss": "core.losses",
    "Finding": "core.findings",
    "Failed": "analysis.comparison.each_tokenizer",
    "Against": "analysis.comparison.against",
    "Chat": "analysis.chat.chat",
    "RoundTrips": "analysis.comparison.check",
    "Comparison": "analysis.comparison.compare",
    "Counts": "analysis.count.count",
    "Dataset": "analysis.dataset.summary",
    "Decoded": "analysis.decode.decode",
    "Difference": "analysis.comparison.diff.diff",
    "Explanation": "analysis.explain.result",
    "Info": "analysis.info.info",
    "Costs": "analysis.comparison.languages.languages",
    "VocabPage": "analysis.vocab.vocab",
    "Training": "training.result",
    "load": "loading.load",
    "against": "analysis.comparison.against",
    "chat": "analysis.chat.chat",
    "check": "analysis.comparison.check",
    "compare": "analysis.comparison.compare",
    "count": "analysis.count.count",
    "dataset": "analysis.dataset.dataset",
    "decode": "analysis.decode.decode",
    "diff": "analysis.comparison.diff.diff",
    "explain": "analysis.explain.explain",
    "info": "analysis.info.info",
    "languages": "analysis.comparison.languages.languages",
    "vocab": "analysis.vocab.vocab",
    "train": "training.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from tokviz.analysis.chat.chat import Chat as Chat
    from tokviz.analysis.chat.chat import chat as chat
    from tokviz.analysis.comparison.against import Against as Against
    from tokviz.analysis.comparison.against import against as against
    from tokviz.analysis.comparison.check import RoundTrips as RoundTrips
    from tokviz.analysis.comparison.check import check as check
    from tokviz.analysis.comparison.compare import Comparison as Comparison
    from tokviz.analysis.comparison.compare import compare as compare
    from tokviz.analysis.comparison.diff.diff import Difference as Difference
    from tokviz.analysis.comparison.diff.diff import diff as diff
    from tokviz.analysis.comparison.each_tokenizer import Failed as Failed
    from tokviz.analysis.comparison.languages.languages import Costs as Costs
    from tokviz.analysis.comparison.languages.languages import languages as languages
    from tokviz.analysis.count.count import Counts as Counts
    from tokviz.analysis.count.count import count as count
    from tokviz.analysis.dataset.dataset import dataset as dataset
    from tokviz.analysis.dataset.summary import Dataset as Dataset
    from tokviz.analysis.decode.decode import Decoded as Decoded
    from tokviz.analysis.decode.decode import decode as decode
    from tokviz.analysis.explain.explain import explain as explain
    from tokviz.analysis.explain.result import Explanation as Explanation
    from tokviz.analysis.info.info import Info as Info
    from tokviz.analysis.info.info import info as info
    from tokviz.analysis.vocab.vocab import VocabPage as VocabPage
    from tokviz.analysis.vocab.vocab import vocab as vocab
    from tokviz.core.details import Details as Details
    from tokviz.core.findings import Finding as Finding
    from tokviz.core.losses import Loss as Loss
    from tokviz.core.pair import Pair as Pair
    from tokviz.core.tokenizer import Tokenizer as Tokenizer
    from tokviz.core.tokens import Token as Token
    from tokviz.core.tokens import Tokens as Tokens
    from tokviz.loading.load import load as load
    from tokviz.runtime.errors import InputError as InputError
    from tokviz.runtime.errors import LoadError as LoadError
    from tokviz.runtime.errors import TokvizError as TokvizError
    from tokviz.runtime.errors import Unsupported as Unsupported
    from tokviz.training.result import Training as Training
    from tokviz.training.train import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokviz' has no attribute {name!r}")
    return getattr(import_module(f"tokviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
