"""Rows that hold ids already, and perhaps a trainer's labels."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json
from tokviz.runtime.wording import option

IDS = "input_ids"
# What TRL's SFTTrainer stores in place of labels. Its collator trains only where each of them is 1.
LOSS_MASKS = ("completion_mask", "assistant_masks")
LABEL_COLUMNS = (IDS, "labels", "label", *LOSS_MASKS)
IGNORED = -100  # The label that a loss function ignores.


class Tokenized(NamedTuple):
    input_ids: list[Any]
    labels: Any
    attention_mask: Any
    columns: list[str]  # Those that were read.

    @property
    def shape(self) -> str:
        return IDS if self.labels is None else f"{IDS}+labels"

    @property
    def batch(self) -> dict[str, Any]:
        """As `decode` takes it."""
        return {name: each for name, each in self._asdict().items() if name != "columns" and each is not None}


def tokenized_in(row: Mapping[str, Any], field: str | None) -> Tokenized | None:
    """Ids win over the text that they were made from, unless the field names another column."""
    if IDS not in row or not may_be_tokenized(field):
        return None
    ids = _listed(row, IDS)
    if not isinstance(ids, list) or not ids or isinstance(ids[0], list):
        raise InputError(
            f"{IDS!r} is not one list of ids. Write it as [40, 995], "
            f"or name another column with {option('field')}."
        )
    columns = [IDS, *(name for name in ("labels", "attention_mask") if row.get(name, "") != "")]
    labels = _listed(row, "labels") if "labels" in columns else None
    for name in LOSS_MASKS:
        if name in row and "labels" not in columns:
            labels = labels_under(name, _listed(row, name), labels or ids)
            columns.append(name)
    attended = _listed(row, "attention_mask") if "attention_mask" in columns else None
    return Tokenized(ids, labels, attended, columns)


def labels_under(name: str, mask: Any, ids: list[Any]) -> list[Any]:
    """The labels that one of the `LOSS_MASKS` leaves of a row."""
    if not isinstance(mask, list) or len(mask) != len(ids):
        raise InputError(f"{name!r} does not have one value for each id. Pad and cut both alike.")
    return [each if on else IGNORED for each, on in zip(ids, mask, strict=True)]


def may_be_tokenized(field: str | None) -> bool:
    return field is None or field.lower() in (IDS, f"{IDS}+labels")


def is_batch(value: Mapping[Any, Any]) -> bool:
    """Whether its ids are several rows', as a collator's are."""
    ids = value.get(IDS)
    if hasattr(ids, "shape") and len(ids.shape) != 1:  # type: ignore[union-attr]
        return len(ids.shape) > 1  # type: ignore[union-attr]
    return _is_sequence(ids) and len(ids) > 0 and _is_sequence(next(iter(ids)))  # type: ignore[arg-type]


def rows_of_columns(columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    """A batch may hold more than its rows, such as `num_items_in_batch` or a model's image patches."""
    if IDS in columns:
        count = len(columns[IDS])
        if _is_sequence(labels := columns.get("labels")) and len(labels) != count:  # type: ignore[arg-type]
            raise InputError("'labels' and 'input_ids' have different numbers of rows. Give one batch.")
        columns = {name: each for name, each in columns.items() if _is_sequence(each) and len(each) == count}
    if len(lengths := {len(each) for each in columns.values()}) > 1:
        raise InputError(
            f"The columns have from {min(lengths):,} to {max(lengths):,} rows. Give all the same number."
        )
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _is_sequence(value: Any) -> bool:
    """A tensor of no dimensions has `__len__`, and fails at it."""
    is_sized = isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)
    return is_sized and getattr(value, "ndim", 1) > 0


def _listed(row: Mapping[str, Any], name: str) -> Any:
    """A table's cell holds a list as JSON text."""
    value = row[name]
    return parse_json(value, repr(name)) if isinstance(value, str) and value.lstrip()[:1] == "[" else value
