"""Read rows that already hold ids, and perhaps a trainer's labels, and split a batch into rows."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json
from tokviz.runtime.wording import option

IDS = "input_ids"
# What TRL's SFTTrainer stores in place of labels. Its collator trains only where each of them is 1.
LOSS_MASKS = ("completion_mask", "assistant_masks")
LABELS = ("labels", "label_ids")  # transformers' collators rename the second to the first.
# A preference row's prompt and sides, as TRL prepares them now and as it once did.
_PREPARED = [[name + end for name in ("prompt", "chosen", "rejected")] for end in ("_ids", "_input_ids")]
LABEL_COLUMNS = (IDS, *LABELS, "label", *LOSS_MASKS)
IGNORED = -100  # The label that a loss function ignores.


class Tokenized(NamedTuple):
    """The ids of one row, with its labels and attention mask or None."""

    input_ids: list[Any]
    labels: Any
    attention_mask: Any
    columns: list[str]  # Those that were read.

    @property
    def shape(self) -> str:
        return IDS if self.labels is None else f"{IDS}+labels"

    @property
    def batch(self) -> dict[str, Any]:
        """Return the row as `decode` takes it."""
        return {name: each for name, each in self._asdict().items() if name != "columns" and each is not None}


def tokenized_in(row: Mapping[str, Any]) -> Tokenized:
    """Return a row's ids and labels."""
    ids = _ids_in(row, IDS)
    labelled = [name for name in LABELS if row.get(name, "") != ""][:1]
    columns = [IDS, *labelled, *(["attention_mask"] if row.get("attention_mask", "") != "" else [])]
    labels = _list_in(row, labelled[0]) if labelled else None
    for name in LOSS_MASKS:
        if name in row and not labelled:
            labels = labels_under(name, _list_in(row, name), labels or ids)
            columns.append(name)
    attended = _list_in(row, "attention_mask") if "attention_mask" in columns else None
    return Tokenized(ids, labels, attended, columns)


def tokenized_sides(row: Mapping[str, Any]) -> tuple[Tokenized, Tokenized] | None:
    """Return the chosen and the rejected side of a preference row that TRL has prepared, or else None.

    Each is the prompt's ids and its own, of which only its own are trained. A reward model's rows have no
    prompt apart, and so no labels.

    >>> tokenized_sides({"prompt_ids": [1], "chosen_ids": [2], "rejected_ids": [3, 4]})[1][:2]
    ([1, 3, 4], [-100, 3, 4])
    """
    names = next((each for each in _PREPARED if each[1] in row and each[2] in row), None)
    if names is None:
        return None
    prompt, chosen, rejected = names

    def side(name: str) -> Tokenized:
        own = _ids_in(row, name)
        if prompt not in row:
            return Tokenized(own, None, None, [chosen, rejected])
        shared = _ids_in(row, prompt) if row[prompt] != [] else []
        return Tokenized(shared + own, [IGNORED] * len(shared) + own, None, [prompt, chosen, rejected])

    return side(chosen), side(rejected)


def prepared_sides(row: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the columns that hold the ids of a prepared preference row's sides, or none."""
    return next((tuple(sides) for _, *sides in _PREPARED if row.keys() >= set(sides)), ())


def _ids_in(row: Mapping[str, Any], name: str) -> list[Any]:
    ids = _list_in(row, name)
    if not isinstance(ids, list) or not ids or isinstance(ids[0], list):
        raise InputError(
            f"{name!r} is not one list of ids. Write it as [40, 995], "
            f"or name another column with {option('field')}."
        )
    return ids


def labels_under(name: str, mask: Any, ids: list[Any]) -> list[Any]:
    """Return the labels that a loss mask gives: the id where it is 1, and IGNORED where it is 0."""
    if not isinstance(mask, list) or len(mask) != len(ids):
        raise InputError(f"{name!r} does not have one value for each id. Pad and cut both alike.")
    return [each if on else IGNORED for each, on in zip(ids, mask, strict=True)]


def is_batch(value: Mapping[Any, Any]) -> bool:
    """Return whether its `input_ids` are those of several rows, as a collator's are."""
    ids: Any = value.get(IDS)
    if hasattr(ids, "shape") and len(ids.shape) != 1:
        return len(ids.shape) > 1
    return is_sequence(ids) and len(ids) > 0 and is_sequence(next(iter(ids)))


def rows_of_columns(columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    """Turn a mapping of columns into rows.

    What a batch holds besides, such as `num_items_in_batch` or image patches, is left out.
    """
    if IDS in columns:
        count = len(columns[IDS])
        for name in LABELS:
            if is_sequence(columns.get(name)) and len(columns[name]) != count:
                raise InputError(f"{name!r} and 'input_ids' have different numbers of rows. Give one batch.")
        columns = {name: each for name, each in columns.items() if is_sequence(each) and len(each) == count}
    if len(lengths := {len(each) for each in columns.values()}) > 1:
        raise InputError(
            f"The columns have from {min(lengths):,} to {max(lengths):,} rows. Give all the same number."
        )
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def is_sequence(value: Any) -> bool:
    """Return whether the value is list-like. A tensor of no dimensions has `__len__`, and fails at it."""
    is_sized = isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)
    return is_sized and getattr(value, "ndim", 1) > 0


def _list_in(row: Mapping[str, Any], name: str) -> Any:
    """Return a column's value, parsed if it is a list written as JSON text, as in a table's cell."""
    value = row[name]
    return parse_json(value, repr(name)) if isinstance(value, str) and value.lstrip()[:1] == "[" else value
