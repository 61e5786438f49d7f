"""What the names of a model's files tell, on disk and on the Hub alike."""

import re
from collections.abc import Collection, Sequence
from posixpath import basename, dirname

from tokviz.runtime.errors import LoadError
from tokviz.runtime.wording import and_more

CONFIGURATION = (
    *("tokenizer_config.json", "config.json", "special_tokens_map.json", "added_tokens.json"),
    *("chat_template.jinja", "chat_template.json", "adapter_config.json", "sentence_bert_config.json"),
    "generation_config.json",
)
TEMPLATE_FOLDER = "additional_chat_templates"
# Some classes of transformers read these beside their vocabulary.
COMPANIONS = ("normalizer.json", "emoji.json", "word_shape.json", "word_pronunciation.json")
# What is asked for where a repository's files cannot be listed.
USUAL = (
    *(*CONFIGURATION, *COMPANIONS, f"{TEMPLATE_FOLDER}/tool_use.jinja", f"{TEMPLATE_FOLDER}/rag.jinja"),
    *("tokenizer.json", "tekken.json", "vocab.txt", "vocab.json", "merges.txt", "source.spm", "target.spm"),
    *("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model", "bpe.codes"),
    ".gitattributes",  # It tells a repository that has none of the others from one that does not exist.
)

_VOCABULARY = re.compile(
    r"tokenizer\.json|tekken.*\.json|byte\.json|byte_maps\.json|(.*[-_])?vocab([-_].*)?\.(json|txt)"
    r"|merges\.txt|vocab\.bpe|bpe\.codes|encoder\.json|dict\.txt|.+\.(spm|tiktoken|tokenizer)"
    # Other libraries call their weights .model too.
    r"|(.*(tok|piece|bpe|unigram|vocab|spm).*|sp.*)\.model(\.v\w+)?"
)
_WEIGHTS = re.compile(
    r".*\.(safetensors|bin|pt|pth|ckpt|pkl|pickle|h5|msgpack|onnx|onnx_data|ot|tflite|npy|npz|mlmodel|nemo)",
    re.IGNORECASE,
)
# A projector and an importance matrix have no vocabulary, and a split model has it in its first part.
_GGUF = re.compile(
    r"(?!.*mmproj|imatrix|.*\.imatrix\.gguf)(?!.*-(?!00001)\d{5}-of-\d{5}\.).*\.gguf", re.IGNORECASE
)
_UNSAFE_PART = re.compile(r'.*[\x00-\x1f\\:*?"<>|\ud800-\udfff].*|.*[. ]|', re.DOTALL)
# What browsers and file managers add to the name of a second copy.
_COPY_MARK = re.compile(r"(?: ?\(\d+\)|[- ]\d+| (?:- )?copy(?: \d+)?)+(?=\.\w+$)", re.IGNORECASE)
_LISTED = 12


def is_vocabulary(name: str) -> bool:
    """Return whether this is a usual name of a vocabulary file, in any format but GGUF."""
    return bool(_VOCABULARY.fullmatch(name))


def marks_tokenizer(path: str) -> bool:
    """Return whether a folder with this file holds a tokenizer."""
    return is_vocabulary(name := basename(path)) or name == "tokenizer_config.json"


def is_gguf(name: str) -> bool:
    """Return whether this names a GGUF file that holds a vocabulary."""
    return bool(_GGUF.fullmatch(name))


def is_weights(name: str) -> bool:
    return bool(_WEIGHTS.fullmatch(name))


def without_copy_mark(path: str) -> str:
    """Return the path that a copy of a usual file had at first, or else the path itself.

    >>> without_copy_mark("tokenizer_config (1).json"), without_copy_mark("notes (1).txt")
    ('tokenizer_config.json', 'notes (1).txt')
    """
    original = _COPY_MARK.sub("", path)
    return original if basename(original) in USUAL else path


def stays_inside(path: str) -> bool:
    """Return whether this is a plain relative path on every system, with `/` between its parts."""
    return not any(_UNSAFE_PART.fullmatch(part) or len(part.encode()) > 255 for part in path.split("/"))


def tokenizer_folder(paths: Collection[str], source: str) -> str:
    """Return the subfolder that holds the tokenizer, among the files of `source`. Its top is ""."""
    marks = list(filter(marks_tokenizer, paths)) or [path for path in paths if is_gguf(basename(path))]
    folders = set(map(dirname, marks))
    if not folders or "" in folders:
        return ""
    depth = min(folder.count("/") for folder in folders)
    nearest = sorted(folder for folder in folders if folder.count("/") == depth)
    named = [folder for folder in nearest if basename(folder) == "tokenizer"]  # As diffusers saves it.
    if len(chosen := named or nearest) > 1:
        raise several_candidates(source, chosen)
    return chosen[0]


def several_candidates(source: str, names: Sequence[str]) -> LoadError:
    return LoadError(
        f"{source} holds several tokenizers: {listed(names)}. "
        f"Name or upload just one, as in {source}/{names[0]}."
    )


def listed(names: Sequence[str]) -> str:
    """Return the first few names, joined for a message."""
    return and_more(names[:_LISTED], len(names))
